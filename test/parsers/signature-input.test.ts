import fc from 'fast-check';
import { parseDictionary, serializeInnerList } from 'structured-headers';
import { expect, test } from 'vitest';
import { headerFields } from '../../src/core/headers.js';
import { requireName } from '../../src/core/names.js';
import { LEAST_COVERINGS } from '../../src/proof/covered-components.js';
import { signatureBase } from '../../src/proof/signature-base.js';
import { chooseInput, usualInput } from '../../src/proof/signature-input.js';
import { damaged, madeOf, TIME, unlessRefused } from './support.js';

const GATEWAY = requireName('worker.aint');
const PIECES =
  String.raw`;created=1 ;keyid="a" ;nonce="b\"\\" ;tag="worker" ;a ;a=1.5 ;a=b ;a=:AA==: ;a="," , ,sig1=() ,s=("x") ; " ( ) =`
    .split(' ')
    .concat(' ', '\t');

const start = fc.constantFrom(...LEAST_COVERINGS.map(({ text }) => `sig1=${text}`));
const whole = fc.tuple(start, madeOf(PIECES, 4)).map((parts) => parts.join(''));
const headers = fc.oneof(whole, damaged(whole, PIECES));

test('a header that starts as usual is read just as any other, or left to the general way', TIME, () => {
  let taken = 0;
  fc.assert(
    fc.property(headers, (header) => {
      const usual = usualInput(header);
      if (!usual) return;
      taken += 1;
      expect(usual).toEqual(chooseInput(header, GATEWAY));
    }),
  );
  expect(taken).toBeGreaterThan(50);
});

test("a signature base ends with the input as the library's serializer writes it", TIME, () => {
  const request = { method: 'POST', target: '/a?b', origin: '', headers: headerFields(['content-digest', 'x']) };
  fc.assert(
    fc.property(whole, (header) => {
      const input = unlessRefused(() => chooseInput(header, GATEWAY));
      const base = input && unlessRefused(() => signatureBase(request, input.covered, input.parameters));
      if (!base) return;
      const written = serializeInnerList(parseDictionary(header).get(input.label) as any);
      expect(base.toString().split('\n').at(-1)).toBe(`"@signature-params": ${written}`);
    }),
  );
});
