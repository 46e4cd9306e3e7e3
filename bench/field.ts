import { type ContenderName, contendersIn, NotInstalled, type Surroundings } from './contenders.js';
import type { Progress } from './progress.js';
import { type Row, type RowName, rowsFor } from './rows.js';
import { Entrant, Runner } from './runner.js';

/** For a process that has been warm before. V8 shrinks the young generation of one that is idle. */
const REWARM = 2000;

/** Every row of a run, started. */
export interface Field {
  runners: Map<RowName, Runner>;
  entrants: Entrant[];
  /** The rows that cannot run here, and why. */
  absent: string[];
}

export async function assemble(
  surroundings: Surroundings,
  names: ReadonlySet<RowName>,
  { actors }: { actors: number },
  progress: Progress,
): Promise<Field> {
  const contenders = contendersIn(surroundings, actors);
  const rows = (Object.entries(rowsFor(actors)) as [RowName, Row][]).filter(([name]) => names.has(name));
  const entrants = new Map<ContenderName, Entrant>();
  const runners = new Map<RowName, Runner>();
  const absent: string[] = [];
  for (const [index, [name, row]] of rows.entries()) {
    progress(`starting ${index + 1}/${rows.length}: ${row.title}`);
    const contender = contenders[row.contender];
    let entrant = entrants.get(row.contender);

    try {
      if (!entrant) {
        entrant = new Entrant(surroundings.lab, contender, await contender.start());
        entrants.set(row.contender, entrant);
        await entrant.requireVerification();
      }
    } catch (error) {
      if (!(error instanceof NotInstalled)) throw error;
      absent.push(`${row.title} (${error.message})`);
      continue;
    }
    runners.set(name, new Runner(row, entrant));
  }
  return { runners, entrants: [...entrants.values()], absent };
}

/** Warms rows just before they are measured: first the processes that are cold, then all, so that none has long been idle. */
export async function warmUp(names: readonly RowName[], { runners }: Field, cap = Infinity): Promise<void> {
  const wanted = names.flatMap((name) => runners.get(name) ?? []);
  // Together, so that one is served while requests for another are signed.
  await Promise.all(
    wanted.map(async (runner) => {
      const { entrant } = runner;
      if (entrant.warmed) return;
      entrant.warmed = true;
      await runner.warmUp(Math.min(entrant.contender.warmUp - REWARM, cap));
    }),
  );
  for (const runner of wanted) await runner.warmUp(Math.min(runner.entrant.contender.warmUp, REWARM, cap));
}
