import { parseWithoutCredentials } from '../config/snapshot.js';
import { InputError } from '../core/input-error.js';
import { isPattern, requireNameOrPattern } from '../core/name-patterns.js';
import { replaceFile, withoutEntries } from './edit-config.js';
import { overridesFrom } from './load-config.js';
import type { CommonOptions } from './options.js';
import { show } from './output.js';

const SECTIONS = ['actors', 'owners', 'attesters', 'operators'] as const;

/** Takes a name out of every section of the config. Writes nothing unless the edited config is valid. */
export function removeActor(options: CommonOptions, given: string): void {
  const { config: file } = options;
  const name = requireNameOrPattern(given);
  let sections: string[] = [];
  replaceFile(file, (text) => {
    const { config } = parseWithoutCredentials(file, text, overridesFrom());
    sections = SECTIONS.filter((section) => config[section].has(name as never));
    if (sections.length === 0) throw new InputError(`${name} is not in ${file}. See: cortexgate actors list`);
    if (sections.includes('operators') && config.operators.size === 1)
      throw new InputError(
        `${name} is the only operator. First add another: cortexgate actors add NAME.saint --operator`,
      );
    const agents = [...config.actors].flatMap(([agent, { owner }]) => (owner === name ? agent : []));
    if (agents.length > 0)
      throw new InputError(
        `${name} owns ${agents.slice(0, 10).join(', ')}. First give each another owner, or remove it`,
      );
    const edited = withoutEntries(text, sections, (key) => requireNameOrPattern(key) === name);
    const left = parseWithoutCredentials(file, edited, overridesFrom()).config;
    if (SECTIONS.some((section) => left[section].has(name as never)))
      throw new InputError(`${name} comes from an alias in ${file}, so remove it by hand`);
    return edited;
  });
  show(options, { name, removed_from: sections }, () => [
    `Removed ${name} from ${sections.join(' and ')} in ${file}. A running gateway picks that up. No key file was deleted.`,
    !isPattern(name) && `If a hub, an attester or a pattern could still let it in, also run: cortexgate revoke ${name}`,
  ]);
}
