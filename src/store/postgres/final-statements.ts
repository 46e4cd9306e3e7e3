import pg from 'pg';
import type { SqlCondition } from '../preconditions.js';
import { escapeText } from './connections.js';

/**
 * Statements that are sent in one message with COMMIT. The server runs them without waiting for this replica, so a
 * replica that freezes cannot keep the rows that they lock. Such a message takes no parameters, so their values are
 * written into the text. Give them only names and numbers: the server logs the text of a statement that fails.
 */
export type FinalStatements = readonly string[];

export function withValues(...[statement, values]: SqlCondition): string {
  let next = 0;
  return statement.replaceAll('?', () => pg.escapeLiteral(escapeText(String(values[next++]))));
}

/** `code` is the error's SQLSTATE. */
export function failUnless(condition: string, message: string, code = 'P0001'): string {
  const raise = `RAISE ${pg.escapeLiteral(message)} USING ERRCODE = '${code}'`;
  return `DO ${pg.escapeLiteral(`BEGIN IF (${condition}) IS NOT TRUE THEN ${raise}; END IF; END`)}`;
}
