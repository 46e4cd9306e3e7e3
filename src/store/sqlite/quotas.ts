import type { Denial, Quota } from '../commit.js';
import type { Sql } from '../database.js';

interface Window {
  id: string;
  used: number;
  resets_at: number;
}

/** Rate limits, in windows that start with their first request. They are counted in memory and saved periodically. */
export class Quotas {
  private readonly unsaved = new Set<Window>();

  private constructor(private readonly windows: Map<string, Window>) {}

  static async load(sql: Sql): Promise<Quotas> {
    const rows = await sql.rows<Window>('SELECT id, used, resets_at FROM quotas');
    return new Quotas(new Map(rows.map((window) => [window.id, window])));
  }

  /** Counts one request toward all of these, or toward none. */
  take(quotas: readonly Quota[], now: number): Denial | undefined {
    const windows = quotas.map((quota) => this.windowOf(quota, now));
    const usedUp = windows.filter(({ used }, index) => used >= (quotas[index]?.rate.count ?? 0));
    if (usedUp.length > 0) {
      const until = Math.max(...usedUp.map(({ resets_at }) => resets_at));
      return { cause: 'over_quota', retryAfter: Math.ceil((until - now) / 1000) };
    }
    for (const window of windows) {
      window.used += 1;
      this.unsaved.add(window);
    }
    return undefined;
  }

  async save(sql: Sql, now: number): Promise<void> {
    for (const [key, window] of this.windows) if (window.resets_at <= now) this.windows.delete(key);
    await sql.run('DELETE FROM quotas WHERE resets_at <= ?', [now]);
    for (const window of this.unsaved) {
      this.unsaved.delete(window);
      const { id, used, resets_at } = window;
      await sql.run('INSERT OR REPLACE INTO quotas (id, used, resets_at) VALUES (?, ?, ?)', [id, used, resets_at]);
    }
  }

  private windowOf({ key, rate }: Quota, now: number): Window {
    const window = this.windows.get(key) ?? { id: key, used: 0, resets_at: 0 };
    this.windows.set(key, window);
    const latestReset = now + Math.ceil(rate.seconds * 1000);
    if (window.resets_at <= now) Object.assign(window, { used: 0, resets_at: latestReset });
    // A period that was shortened, or a clock that was set back, must not lock a caller out for longer than one period.
    window.resets_at = Math.min(window.resets_at, latestReset);
    return window;
  }
}
