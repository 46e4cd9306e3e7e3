import { describeFixtures } from '../compatibility/checks.js';
import { query } from '../support/postgres.js';
import { postgresForFile } from '../support/replicas.js';

const postgres = postgresForFile();

describeFixtures('postgres', async (sql, writtenAt) => {
  const url = await postgres().newDatabase();
  await query(url, sql);
  // Rate limits run on the database's clock, which a test cannot set back. Their windows move forward instead.
  await query(url, 'UPDATE quotas SET resets_at = resets_at + $1', [Date.now() - writtenAt]);
  return url;
});
