export type SqlValue = string | number | Buffer | null;

/** Runs one statement, whose parameters are written `?`. */
export interface Sql {
  rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]>;
  run(statement: string, parameters?: readonly SqlValue[]): Promise<void>;
}

export interface Database extends Sql {
  /** No two transactions overlap. Resolves once the commit is synced; rolls back if `work` throws. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
