import { type ContenderName, contendersIn, NotInstalled, type Surroundings } from './contenders.js';
import type { Progress } from './progress.js';
import { type Row, type RowName, rowsFor } from './rows.js';
import { Entrant, Runner } from './runner.js';

/** For a row in a process that another row has warmed. */
const SHARED_WARM_UP = 2000;

/** Every row of a run, started and warm. */
export interface Field {
  runners: Map<RowName, Runner>;
  entrants: Entrant[];
  /** The rows that cannot run here, and why. */
  absent: string[];
}

export async function assemble(
  surroundings: Surroundings,
  names: ReadonlySet<RowName>,
  { actors, warmUp }: { actors: number; warmUp?: number },
  progress: Progress,
): Promise<Field> {
  const contenders = contendersIn(surroundings, actors);
  const rows = (Object.entries(rowsFor(actors)) as [RowName, Row][]).filter(([name]) => names.has(name));
  const entrants = new Map<ContenderName, Entrant>();
  const runners = new Map<RowName, Runner>();
  const absent: string[] = [];
  for (const [index, [name, row]] of rows.entries()) {
    progress(`warming up ${index + 1}/${rows.length}: ${row.title}`);
    const contender = contenders[row.contender];
    let entrant = entrants.get(row.contender);
    const requests = entrant ? SHARED_WARM_UP : contender.warmUp;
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
    const runner = new Runner(row, entrant);
    await runner.warmUp(Math.min(requests, warmUp ?? Infinity));
    runners.set(name, runner);
  }
  return { runners, entrants: [...entrants.values()], absent };
}
