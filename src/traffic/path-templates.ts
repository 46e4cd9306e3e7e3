/** Stands for a segment that is a value. */
export const VALUE = '{}';
/** Stands for the rest of a path. */
export const REST = '**';

const MAX_SEGMENTS = 12;
const NAME = /^[A-Za-z._~-][\w.~-]{0,39}$/;
/** Three digits, or a long run of mixed case, as generated ids have. `v1beta2` and `oauth2` are names. */
const GENERATED = /\d\D*\d\D*\d|^(?=.*[a-z])(?=(?:.*[A-Z]){5})/;
/** This many different segments after `/users`, or after any other segment, are taken for values. */
const MANY = { afterPlural: 4, otherwise: 20 };

/** The path without what looks like a value. Only `/**` can match a segment that has a separator in it. */
export function templateOf(segments: readonly string[]): string[] {
  const end = segments.findIndex((segment, index) => index === MAX_SEGMENTS || /[/;]/.test(segment));
  const named = segments.slice(0, end < 0 ? undefined : end);
  const template = named.map((segment) => (NAME.test(segment) && !GENERATED.test(segment) ? segment : VALUE));
  return end < 0 ? template : [...template, REST];
}

const isPlural = (segment = ''): boolean => /[^su]s$/i.test(segment);

/** Also folds the values that show only by their number, such as the names in `/users/ann` and `/users/bob`. */
export function foldSiblings(templates: readonly (readonly string[])[]): string[][] {
  const folded = templates.map((template) => [...template]);
  for (let depth = 1; depth < MAX_SEGMENTS; depth++) {
    const byParent = new Map<string, string[][]>();
    for (const template of folded.filter((each) => depth < each.length && each[depth] !== REST)) {
      const parent = template.slice(0, depth).join('/');
      const siblings = byParent.get(parent) ?? [];
      siblings.push(template);
      byParent.set(parent, siblings);
    }
    for (const [parent, siblings] of byParent) {
      const seen = new Set(siblings.map((template) => template[depth]));
      const areValues = isPlural(parent)
        ? seen.size >= MANY.afterPlural || seen.has(VALUE)
        : seen.size >= MANY.otherwise;
      if (areValues) for (const template of siblings) template[depth] = VALUE;
    }
  }
  return folded;
}

/** As a route's `path`, with each value named for what precedes it: `/orders/{order_id}`. */
export function pathOf(template: readonly string[]): string {
  const names: string[] = [];
  const written = template.map((segment, index) => {
    if (segment !== VALUE) return segment;
    const before = template[index - 1] ?? '';
    const name = isPlural(before) ? `${before.replace(/ies$/, 'ys').slice(0, -1).replace(/\W/g, '_')}_id` : 'id';
    names.push(name);
    const count = names.filter((earlier) => earlier === name).length;
    return `{${name}${count > 1 ? count : ''}}`;
  });
  return `/${written.join('/')}`;
}
