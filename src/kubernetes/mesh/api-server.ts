import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Agent, type Dispatcher, request } from 'undici';
import { formatAddress } from '../../config/values.js';
import { readTextFile } from '../../config/yaml-file.js';
import { InputError } from '../../core/input-error.js';

const TIMEOUT_MILLISECONDS = 5000;

/** Calls the Kubernetes API server as the pod's own service account. */
export class ApiServer {
  readonly namespace: string;
  private readonly origin: string;
  private readonly dispatcher: Agent;

  /** `folder` holds the account's `token`, `ca.crt` and `namespace`. */
  constructor(
    private readonly folder: string,
    { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port }: NodeJS.ProcessEnv,
  ) {
    if (!host || !port)
      throw new InputError('attesting needs the API server: set KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT');
    this.origin = `https://${formatAddress({ host, port: Number(port) })}`;
    this.namespace = readTextFile(join(folder, 'namespace')).trim();
    this.dispatcher = new Agent({ connect: { ca: readTextFile(join(folder, 'ca.crt')) } });
  }

  async call(method: Dispatcher.HttpMethod, path: string, json?: object): Promise<unknown> {
    // The kubelet replaces the token before it expires.
    const token = await readFile(join(this.folder, 'token'), 'utf8');
    const { statusCode, body } = await request(this.origin + path, {
      method,
      headers: { authorization: `Bearer ${token.trim()}`, 'content-type': 'application/json' },
      body: json && JSON.stringify(json),
      dispatcher: this.dispatcher,
      signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    });
    if (statusCode < 300) return body.json();
    await body.dump();
    throw new Error(`the API server answered ${statusCode} to ${method} ${path}`);
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}
