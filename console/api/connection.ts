import { callAdmin } from './client.js';
import { isUnknownKey, type Session } from './session.js';

/** The admin API, as one signed-in person reaches it. */
export class Connection {
  /** Each is called after every attempt at a change, so that what is on show catches up at once. */
  readonly watchers = new Set<() => void>();

  constructor(
    readonly session: Session,
    private readonly onEnded: () => void,
  ) {}

  read<T>(path: string): Promise<T> {
    return this.call('GET', path);
  }

  async change<T>(method: 'POST' | 'PUT' | 'DELETE', path: string, data?: object): Promise<T> {
    try {
      return await this.call(method, path, data);
    } finally {
      for (const watcher of this.watchers) watcher();
    }
  }

  private async call<T>(method: string, path: string, data?: object): Promise<T> {
    try {
      return await callAdmin<T>(this.session, method, path, data);
    } catch (error) {
      if (isUnknownKey(error)) this.onEnded();
      throw error;
    }
  }
}
