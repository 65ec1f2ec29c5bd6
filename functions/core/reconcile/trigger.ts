/** What we take from one of AWS's events: where to look. Only a look decides anything. */
export type Trigger =
  VolumeTrigger | { about: 'instance'; instanceId: string } | { about: 'command'; instanceId: string };

export interface VolumeTrigger {
  about: 'volume';
  volumeId: string;
  failureCause?: string;
  attached?: boolean;
}
