import { ApiError, callAdmin } from './client.js';
import { isUnknownKey, type Session } from './session.js';

/** The admin API, for one session. */
export class Connection {
  /** Called after every attempted change, and when the gateway answers again, so that the views refresh at once. */
  readonly changeListeners = new Set<() => void>();
  private isUnreachable = false;

  constructor(
    readonly session: Session,
    private readonly onEnded: () => void,
  ) {}

  async call<T>(method: string, path: string, data?: object): Promise<T> {
    let isBack = false;
    try {
      const result = await callAdmin<T>(this.session, method, path, data);
      [isBack, this.isUnreachable] = [this.isUnreachable, false];
      return result;
    } catch (error) {
      if (isUnknownKey(error)) this.onEnded();
      if (error instanceof ApiError && error.code === 'unreachable') this.isUnreachable = true;
      throw error;
    } finally {
      if (method !== 'GET' || isBack) for (const listener of this.changeListeners) listener();
    }
  }
}
