import { effectiveSpec, targetName } from './effective-spec.js';
import type { Manifest, VolumeSpec } from './spec.js';

// A new host starts the services of its image long before our first SSM command can reach it, and a database would
// serve from the root disk meanwhile. The script made here runs from cloud-init instead. It writes the same systemd
// drop-ins ("guards") as `functions/host/units.sh`, so a later mount takes them over and an unmount removes them.

/** A service that must not start unless something is mounted at `path`. */
export interface Guard {
  service: string;
  path: string;
}

/** What one Volume or VolumeSet needs on its hosts. */
export interface HostNeeds {
  name: string;
  /** Names the attach target. Records that go to the same hosts have the same value. */
  target?: string;
  guards: Guard[];
  /** Pools that are not among the manifests, and whose defaults might add a mount. */
  unknownPools: string[];
}

export const guardsOf = ({ mount }: VolumeSpec): Guard[] =>
  mount?.services?.map((service) => ({ service, path: mount.path })) ?? [];

export function hostNeeds(manifests: Manifest[]): HostNeeds[] {
  const pools = new Map(manifests.flatMap((each) => (each.kind === 'Pool' ? [[each.metadata.name, each.spec]] : [])));
  const withDefaults = (spec: VolumeSpec): VolumeSpec =>
    effectiveSpec({ spec, defaults: spec.pool === undefined ? undefined : pools.get(spec.pool)?.defaults });

  return manifests.flatMap((manifest) => {
    if (manifest.kind !== 'Volume' && manifest.kind !== 'VolumeSet') return [];
    const specs = (manifest.kind === 'Volume' ? [manifest.spec] : Object.values(manifest.spec.templates)).map(
      withDefaults,
    );
    return {
      name: manifest.metadata.name,
      target: targetName(manifest.kind === 'Volume' ? specs[0]?.attach : manifest.spec.attach),
      guards: specs.flatMap(guardsOf),
      unknownPools: specs.flatMap(({ pool, mount }) => (pool !== undefined && !mount && !pools.has(pool) ? pool : [])),
    };
  });
}

// cloud-init pastes all `bootcmd` entries into one script for /bin/sh. So this function uses only POSIX shell, and
// never exits that script.
const GUARD_FUNCTION = `# Keeps a service from starting until ebs-reconciler has mounted its volume.
ebs_reconciler_guard() (
  case $1 in *.service | *.socket | *.timer | *.path | *.target) unit=$1 ;; *) unit=$1.service ;; esac
  name=ebs-reconciler-$(systemd-escape --path "$2") || exit
  guard=/etc/systemd/system/$unit.d/$name.conf
  # This runs at every boot. Act once for each instance, or a guard that an unmount removed would come back.
  marker=/var/lib/ebs-reconciler/first-boot/$unit/$name
  [ "$(cat "$marker" 2>/dev/null)" != "\${INSTANCE_ID:-image}" ] || exit 0
  mkdir -p "\${guard%/*}" "\${marker%/*}" || exit
  if [ ! -e "$guard" ]; then
    printf '[Unit]\\nRequiresMountsFor=%s\\nAssertPathIsMountPoint=%s\\n' "$2" "$2" >"$guard.new" || exit
    sync "$guard.new" && mv "$guard.new" "$guard" && sync "\${guard%/*}" || exit
    # systemd has loaded the unit and queued its start by now. Waiting for the stop could deadlock the boot.
    systemctl daemon-reload
    mountpoint -q "$2" || systemctl stop --no-block "$unit" 2>/dev/null
  fi
  echo "\${INSTANCE_ID:-image}" >"$marker"
)`;

/**
 * Returns shell commands with no shebang. The quoting is safe, because the schemas allow no quote in a service or path.
 */
function guardCommands(guards: Guard[]): string {
  const calls = new Set(guards.map(({ service, path }) => `ebs_reconciler_guard '${service}' '${path}'`));
  return [GUARD_FUNCTION, ...calls].join('\n');
}

export const guardScript = (guards: Guard[]): string => `#!/bin/sh\n${guardCommands(guards)}`;

/** `bootcmd` runs in cloud-init's early stage. `runcmd` and plain scripts run after the services have started. */
export const guardCloudConfig = (guards: Guard[]): string =>
  `#cloud-config\nbootcmd:\n  - |\n${guardCommands(guards).replace(/^/gm, '    ')}`;
