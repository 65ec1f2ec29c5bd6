import { DOUBT } from '../faults/weather.js';
import type { Feature } from './feature.js';

/** The features that only a seed with backups can draw. It draws them after all the others. */
export const BACKUP_FEATURES: Feature[] = [
  {
    name: 'backups',
    odds: 1,
    setUp: ['create a database of two volumes'],
    deeds: {
      'back up': 6,
      'delete a backup': 3,
      'back up, and change the volumes of the host': 2.5,
    },
    faults: [...DOUBT, 'failedSnapshot', 'call refused for good'],
  },
  {
    name: 'backup policies',
    odds: 0.6,
    deeds: { 'apply a backup policy': 10, 'delete a backup policy': 1.5 },
  },
  {
    name: 'freezes',
    odds: 0.5,
    deeds: { 'back up, and spoil the freeze': 6, 'break a hook': 1.5 },
    faults: ['lateCommand', 'doubledCommand', 'lostCommandResult', 'worker paused past its lease'],
  },
  {
    name: 'restores from backups',
    odds: 0.55,
    deeds: {
      'restore a backup': 10,
      'restore a backup, and keep an old volume busy': 5,
      'restore a backup, and regret it': 4,
      'restore a backup of a database that has lost a record': 2,
      'undo a restore': 5,
      cancel: 1,
    },
  },
  {
    name: 'clones',
    odds: 0.3,
    deeds: { clone: 10, 'create from a backup or a volume': 6 },
    faults: DOUBT,
  },
  {
    name: 'snapshots in the console',
    odds: 0.3,
    deeds: {
      "delete a backup's snapshot": 5,
      "hold a backup's snapshot": 5,
      "copy the tags of a backup's snapshot": 2,
    },
  },
  {
    name: 'backups without a table',
    odds: 0.2,
    deeds: { 'lose the table': 5, 'back the table up, and restore it later': 4 },
  },
  {
    name: 'copies',
    odds: 0.45,
    needs: 'backup policies',
    deeds: {
      'delete a snapshot as we copy it': 4,
      'cut off the second region as we copy': 4,
      'make every copy fail': 2,
    },
    faults: DOUBT,
  },
  { name: 'loss of the region', odds: 0.5, needs: 'copies' },
  {
    name: 'drills',
    odds: 0.35,
    needs: 'backup policies',
    setUp: ['set a host aside for drills'],
    deeds: { "corrupt a backup's snapshot": 2, 'break a hook': 1 },
  },
];
