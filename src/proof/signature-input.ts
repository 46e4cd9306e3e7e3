import { isInnerList, type Parameters, parseItem } from 'structured-headers';
import { type Name, parseName } from '../core/names.js';
import { CoveredComponents, LEAST_COVERINGS } from './covered-components.js';
import { malformed } from './scheme.js';
import { dictionaryIn } from './structured-fields.js';

export const USUAL_LABEL = 'sig1';

/** One member of the Signature-Input header. */
export interface SignatureInput {
  label: string;
  covered: CoveredComponents;
  parameters: Parameters;
}

const USUAL_STARTS = LEAST_COVERINGS.map((covered) => ({ start: `${USUAL_LABEL}=${covered.text}`, covered }));

export function isTaggedFor(gateway: Name, parameters: Parameters): boolean {
  const tag = parameters.get('tag');
  return typeof tag === 'string' && (tag === gateway || parseName(tag) === gateway);
}

/** Of several signatures, the one with our tag; failing that, the one with none. Only one is ever verified. */
export function chooseInput(header: string, gateway: Name): SignatureInput {
  const all = [...dictionaryIn('signature-input', header)];
  const ours = all.length === 1 ? all : all.filter(([, [, parameters]]) => isTaggedFor(gateway, parameters));
  const candidates = ours.length > 0 ? ours : all.filter(([, [, parameters]]) => !parameters.has('tag'));
  if (candidates.length > 1)
    throw malformed("Of several signatures, exactly one must have this gateway's name as its tag.");
  const [label, input] = candidates[0] ?? all[0] ?? [];
  if (label === undefined || !input || !isInnerList(input))
    throw malformed('Signature-Input must list the covered components.');
  return { label, covered: new CoveredComponents(input[0]), parameters: input[1] };
}

/**
 * What `chooseInput` gives, for a sound header of one member that starts as the client library's do. The parser is
 * given only the parameters, on an empty string: the list is known already.
 */
export function usualInput(header: string): SignatureInput | undefined {
  const usual = USUAL_STARTS.find(({ start }) => header.startsWith(start));
  if (!usual) return undefined;
  try {
    const [, parameters] = parseItem(`""${header.slice(usual.start.length)}`);
    return { label: USUAL_LABEL, covered: usual.covered, parameters };
  } catch {
    return undefined;
  }
}
