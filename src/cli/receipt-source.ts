import { accessSync, constants } from 'node:fs';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { readKeyFile } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { chainsInFolder, type ChainSource, receiptsFolder } from '../receipts/segments.js';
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
  /** The gateway's own key, where this user may read it. */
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
  const stateFolder = overridesFrom({ state }).state ?? loadConfig(config).stateFolder;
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
