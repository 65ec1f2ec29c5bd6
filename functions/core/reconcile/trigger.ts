/** What we take from an AWS event: which resource to read again. Decisions are based on that read. */
export type Trigger =
  VolumeTrigger | { about: 'instance'; instanceId: string } | { about: 'command'; instanceId: string };

export interface VolumeTrigger {
  about: 'volume';
  volumeId: string;
  failureCause?: string;
  attached?: boolean;
}
