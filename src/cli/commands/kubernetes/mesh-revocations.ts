import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { codeOf, InputError } from '../../../core/input-error.js';
import { parseName, requireName } from '../../../core/names.js';
import { parseJson } from '../../../core/text.js';
import { REVOCATION_LABELS, revocationMapSchema, revocationsIn } from '../../../kubernetes/mesh/revocation-list.js';
import type { CommonOptions } from '../../options.js';
import { show, table } from '../../output.js';

export interface MeshOptions extends CommonOptions {
  mesh?: boolean;
  namespace: string;
  reason?: string;
}

type RevocationMap = z.output<typeof revocationMapSchema>;

/** kubectl has the user's cluster and credentials, so Kubernetes decides who may revoke. */
async function kubectl({ namespace }: MeshOptions, ...words: string[]): Promise<string> {
  try {
    const running = promisify(execFile)('kubectl', [`--namespace=${namespace}`, ...words], { maxBuffer: 2 ** 24 });
    return (await running).stdout;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw new InputError('--mesh needs kubectl: put it on PATH');
    throw new InputError(`kubectl failed: ${(error as { stderr: string }).stderr.trim().split('\n').at(-1)}`);
  }
}

async function revocationMaps(options: MeshOptions): Promise<RevocationMap[]> {
  const text = await kubectl(options, 'get', 'configmaps', `--selector=${REVOCATION_LABELS}`, '--output=json');
  const { items } = z.object({ items: z.array(revocationMapSchema) }).parse(parseJson(text));
  if (items.length > 0) return items;
  throw new InputError(
    `the namespace ${options.namespace} has no injector that attests: name the chart's with --namespace`,
  );
}

/** A null removes its key. */
async function patch(options: MeshOptions, map: RevocationMap, data: Record<string, string | null>): Promise<void> {
  await kubectl(
    options,
    'patch',
    'configmap',
    map.metadata.name,
    '--type=merge',
    `--patch=${JSON.stringify({ data })}`,
  );
}

export async function revokeInMesh(options: MeshOptions, written: string): Promise<void> {
  const [agent, reason] = [requireName(written), options.reason ?? ''];
  if (agent.endsWith('.aint') && agent.split('.').length === 2 && !written.trim().toLowerCase().endsWith('.aint'))
    throw new InputError(`give the whole name: a pod's is ${written}.NAMESPACE.aint`);
  for (const map of await revocationMaps(options)) await patch(options, map, { [agent]: reason });
  show(
    options,
    { agent, reason },
    () => `${agent} is revoked. Each sidecar that reaches the injector follows within 15 seconds.`,
  );
}

export async function listInMesh(options: MeshOptions): Promise<void> {
  const listed = (await revocationMaps(options)).flatMap(revocationsIn);
  const revocations = listed.map(({ name, reason }) => ({ agent: name, reason }));
  show(options, { revocations }, () => table(revocations, 'Nobody is revoked.'));
}

export async function undoInMesh(options: MeshOptions, written: string): Promise<void> {
  const agent = requireName(written);
  const keysIn = ({ data }: RevocationMap): string[] => Object.keys(data).filter((key) => parseName(key) === agent);
  const maps = (await revocationMaps(options)).filter((map) => keysIn(map).length > 0);
  if (maps.length === 0) throw new InputError(`${agent} is not revoked in the mesh`);
  for (const map of maps) await patch(options, map, Object.fromEntries(keysIn(map).map((key) => [key, null])));
  show(options, { agent }, () => `${agent} is no longer revoked. The holds and channels that ended stay ended.`);
}
