// Draws docs/images/scan.png: npx tsx test/browser/picture.ts
import { toHtml } from '../../cli/scan/html.js';
import { DAY, toIso } from '../../functions/core/util/time.js';
import { packagePath } from '../../package-root.js';
import { answered, madeUpFleet, NOW, report } from '../scan/fixtures.js';
import { launchChromium } from './chromium.js';

const fleet = madeUpFleet(640);
const sightings = fleet.map(({ id }, n) => ({
  volumeId: id,
  unattachedSince: toIso(NOW - ((n * 13) % 90) * DAY - DAY),
}));

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1280, height: 718 } });
await page.setContent([...toHtml(report(fleet, answered(sightings)))].join(''));
await page.screenshot({ path: packagePath('docs', 'images', 'scan.png') });
await browser.close();
