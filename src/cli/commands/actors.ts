import { type Command, Option } from 'commander';
import { InputError } from '../../core/input-error.js';
import { requireName } from '../../core/names.js';
import { isoTime } from '../../core/quantities.js';
import { addActor, type NewActor } from '../add-actor.js';
import { loadConfig } from '../load-config.js';
import { asFutureTime, asList, asName, type CommonOptions, dataCommand, setAction } from '../options.js';
import { formatTime, print, printTable, show } from '../output.js';

function add(options: CommonOptions & NewActor & { operator?: boolean }, name: string): void {
  if (options.operator && options.role !== 'operator') throw new InputError('give --operator or --role, not both');
  const added = addActor(requireName(name), options);
  show(options, added, () => {
    print(`Added ${added.name} to ${options.config}, with the key ${added.public_key}.`);
    if (added.key_file) print(`Wrote its private key to ${added.key_file}.`);
    if (added.owner) print(`Its owner is ${added.owner}.`);
    if (added.attests) print(`It may attest: ${added.attests.join(', ')}.`);
    if (added.relation) print(`Its relation covers ${added.relation.intents.join(', ')}.`);
    else if (added.role === 'actor') print('It has no relation, so its messages are held for an operator.');
  });
}

function list(options: CommonOptions): void {
  const { config, keys } = loadConfig(options.config);
  const listed = [...keys.byName].map(([name, key]) => {
    const relation = config.actors.get(name)?.relation;
    const expires = relation?.expires === undefined ? undefined : isoTime(relation.expires);
    const holders = { operator: config.operators, owner: config.owners, attester: config.attesters };
    const roles = Object.entries(holders).flatMap(([role, names]) => (names.has(name) ? role : []));
    const role = roles.join(',') || (name === config.name ? 'agent' : 'actor');
    return {
      name,
      role,
      owner: config.actors.get(name)?.owner,
      public_key: key,
      relation: relation && { intents: relation.intents, expires },
    };
  });
  show(options, { actors: listed }, () => {
    const rows = listed.map(({ name, role, owner, relation, public_key }) => ({
      name,
      role,
      owner,
      relation: relation?.intents,
      expires: formatTime(relation?.expires),
      'public key': public_key,
    }));
    printTable(rows, 'The config lists nobody.');
  });
}

export function actors(program: Command): void {
  const group = program.command('actors').description('add and list the names in the config');
  const addCommand = dataCommand(group, 'add <name>', 'add a name; given no key, it uses or makes keys/NAME.key.json')
    .addOption(
      new Option('--public-key <key>', 'base64, hex, PEM or JWK, or a file that holds it').conflicts('keyFile'),
    )
    .option('--key-file <file>', 'take the public key from this key file')
    .option('--relation', 'give it a relation that covers I-Poll messages and tasks')
    .option('--intents <a,b>', 'give it a relation that covers these actions; "*" is all', asList)
    .option('--expires <when>', 'when the relation ends: 2031-01-01, or 30d from now', asFutureTime)
    .option('--owner <name>', 'the owner who decides what it may do without asking', asName)
    .addOption(
      new Option('--role <role>', 'what it is').choices(['actor', 'owner', 'attester', 'operator']).default('actor'),
    )
    .option('--attests <a,b>', 'what an attester may vouch for (default: lane,airlock)', asList)
    .addOption(
      new Option('--operator', 'short for --role operator')
        .conflicts(['relation', 'intents', 'expires'])
        .implies({ role: 'operator' }),
    );
  setAction(addCommand, add);
  setAction(
    dataCommand(group, 'list', 'list the names in the config; "relations list" shows the relations in force'),
    list,
  );
}
