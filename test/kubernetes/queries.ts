import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

const read = (name) => parse(readFileSync(new URL(`../../deploy/monitoring/${name}`, import.meta.url), 'utf8'));
const dashboard = read('dashboard.json');

export const PANEL_QUERIES: string[] = dashboard.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
export const ALERT_QUERIES: string[] = read('alerts.yaml').groups.flatMap(({ rules }) => rules.map(({ expr }) => expr));
export const VARIABLE_QUERIES: string[] = dashboard.templating.list
  .filter(({ type }) => type === 'query')
  .map(({ query }) => /^label_values\((.*), \w+\)$/.exec(query)![1]);
