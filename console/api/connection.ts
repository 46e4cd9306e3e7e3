import { callAdmin } from './client.js';
import { isUnknownKey, type Session } from './session.js';

/** The admin API, for one session. */
export class Connection {
  /** Called after every attempted change, so that the views refresh at once. */
  readonly changeListeners = new Set<() => void>();

  constructor(
    readonly session: Session,
    private readonly onEnded: () => void,
  ) {}

  async call<T>(method: string, path: string, data?: object): Promise<T> {
    try {
      return await callAdmin<T>(this.session, method, path, data);
    } catch (error) {
      if (isUnknownKey(error)) this.onEnded();
      throw error;
    } finally {
      if (method !== 'GET') for (const listener of this.changeListeners) listener();
    }
  }
}
