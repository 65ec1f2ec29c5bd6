import { fromBackupParameters, toBackupParameters } from '../../functions/core/host/backup-parameters.js';
import { HOUR, SECOND } from '../../functions/core/util/time.js';
import type { Backups } from './backup-cases.js';
import type { ModelHost } from './model-host.js';

export function modelBackups(host: ModelHost): Backups {
  return {
    async send(request, deadline = host.now() + HOUR) {
      const sent = fromBackupParameters(toBackupParameters(request, deadline));
      return host.cloud.hosts.runBackup(host.id, sent.request, sent.deadline);
    },
    isFrozen: async (volume) => host.cloud.hosts.isFrozen(volume.volumeId) && !(await host.write(volume)),
    thawByHand: async ({ volumeId }) => host.cloud.hosts.thaw(volumeId),
    outlast: ({ timeoutSeconds }) => host.pass(timeoutSeconds * SECOND),
    async newUnit(kind) {
      const unit = `${host.newService()}.service`;
      const { hosts } = host.cloud;
      if (kind === 'fails') hosts.failUnit(host.id, unit);
      if (kind === 'missing') hosts.host(host.id).missingServices.add(unit);
      if (kind === 'active') hosts.host(host.id).runningServices.add(unit);
      return unit;
    },
    timesRun: async (unit) =>
      host.cloud.journal.filter(({ action, input }) => action === 'RunUnit' && input.unit === unit).length,
  };
}
