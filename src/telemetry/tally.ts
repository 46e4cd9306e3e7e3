import { Counter, type CounterConfiguration } from 'prom-client';

/** A counter for what happens on every request. The library hashes the labels of each increment; this hands them over at a scrape. */
export class Tally<Label extends string> extends Counter<Label> {
  private readonly unreported = new Map<string, { count: number }>();

  /** `labelsOf` gives the labels of what `add` counts under a key. */
  constructor(configuration: CounterConfiguration<Label>, labelsOf: (key: string) => Record<Label, string>) {
    super({
      ...configuration,
      collect: () => {
        for (const [key, { count }] of this.unreported) this.inc(labelsOf(key), count);
        this.unreported.clear();
      },
    });
  }

  add(key: string): void {
    const counted = this.unreported.get(key);
    if (counted) counted.count += 1;
    else this.unreported.set(key, { count: 1 });
  }
}
