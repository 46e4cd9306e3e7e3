import { accessSync, constants, existsSync } from 'node:fs';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { readKeyFile } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { chainsInArchive, chainsInFolder, type ChainSource, receiptsFolder } from '../receipts/segments.js';
import { gatewayKeyFile } from '../store/state-folder.js';
import { loadConfig, overridesFrom } from './load-config.js';

export interface SourceOptions {
  config: string;
  state?: string;
}

export interface ReceiptSource {
  /** Where a person finds them. */
  place: string;
  /** The chains as they are now. */
  chains(): Promise<ChainSource[]>;
  /** The gateway's own key, where there is one gateway and this user may read it. */
  gatewayKey(): PublicKey | undefined;
}

function readableKey(file: string): PublicKey | undefined {
  try {
    accessSync(file, constants.R_OK);
  } catch {
    return undefined;
  }
  return readKeyFile(file).key;
}

/** The one place that knows where receipts are kept. It takes no lock, so it works beside a running gateway. */
export async function withReceipts<Result>(
  { config, state }: SourceOptions,
  use: (source: ReceiptSource) => Promise<Result>,
): Promise<Result> {
  const given = overridesFrom({ state }).state;
  // A pod names its state folder in the environment, and its config may still name a shared store.
  if (given !== undefined && (state !== undefined || !existsSync(config))) return inFolder(given, use);
  const { stateFolder, config: settings } = loadConfig(config);
  if (settings.store === undefined) return inFolder(stateFolder, use);
  const { withArchive } = await import('../store/postgres/open.js');
  return withArchive(settings.store, (archive, place) =>
    use({ place, chains: () => chainsInArchive(archive), gatewayKey: () => undefined }),
  );
}

async function inFolder<Result>(stateFolder: string, use: (source: ReceiptSource) => Promise<Result>): Promise<Result> {
  const place = receiptsFolder(stateFolder);
  try {
    return await use({
      place,
      chains: () => Promise.resolve(chainsInFolder(place)),
      gatewayKey: () => readableKey(gatewayKeyFile(stateFolder)),
    });
  } catch (error) {
    throw codeOf(error) === undefined ? error : new InputError(`cannot read ${place}: ${causeOf(error)}`);
  }
}
