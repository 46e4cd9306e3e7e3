import { InputError } from '../../core/input-error.js';
import { quoted } from '../../core/text.js';
import type { ToolView } from '../../evidence/tools/view.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { formatTime, type Lines, show } from '../output.js';

/** `print` escapes controls and bidirectional marks. These are the other characters that show nothing, and can carry text. */
const BLANK = /(?! )[\p{Co}\p{Zs}\p{Default_Ignorable_Code_Point}]/gu;

function visible(text: string): string {
  return text.replace(BLANK, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
}

const title = ({ name, route }: ToolView): string => `${visible(quoted(name, Infinity))} on ${route}`;

function describe(tool: ToolView): Lines {
  return [
    `${title(tool)} ${tool.status === 'new' ? 'is new' : 'has changed'}, first seen at ${formatTime(tool.seen_at)}:`,
    tool.difference.map(({ sign, text }) => `${sign} ${visible(text)}`),
    `To accept it: cortexgate tools accept ${tool.hash}`,
    '',
  ];
}

async function list(options: RemoteOptions): Promise<void> {
  const found = await listAdmin<ToolView>(options, 'tools');
  show(options, { tools: found }, () => (found.length > 0 ? found.map(describe) : 'No tool is withheld.'));
}

/** A tool is named by its hash, so that nobody has to paste the server's text into a shell. */
async function accept(options: RemoteOptions, hashes: string[]): Promise<void> {
  const withheld = await listAdmin<ToolView>(options, 'tools');
  const chosen = hashes.map((wanted) => {
    const found = withheld.find(({ hash }) => hash === wanted.trim().toLowerCase());
    if (found) return found;
    throw new InputError(
      `no withheld tool has the hash ${quoted(wanted)}: run cortexgate tools list, which shows what waits now`,
    );
  });
  const accepted: unknown[] = [];
  for (const { route, name, hash } of chosen)
    accepted.push(await callAdmin(options, 'POST', 'tools/accept', { route, name, hash }));
  show(options, { tools: accepted }, () => chosen.map((tool) => `${title(tool)} is accepted.`));
}

export function tools(program: CliCommand): void {
  const group = program.command('tools').description('show and accept new or changed MCP tools, as an operator');
  group.operatorCommand('list', 'show each withheld tool as a difference').run(list);
  group.operatorCommand('accept <hash...>', 'accept the definitions with these hashes').run(accept);
}
