/** YAML that kubectl reads in its own way, as the lines below `extra:`, with what they mean to it. */
export const YAML_CASES: [string, unknown][] = [
  ['  a: 1\n  b: 2\n  a: 3', { a: 3, b: 2 }],
  ['  a: [\none,\n two\n]\n  b: {\nc: d }', { a: ['one', 'two'], b: { c: 'd' } }],
  ['  a: "one\ntwo\n\nthree"\n  b: \'four\n five\'', { a: 'one two\nthree', b: 'four five' }],
  ['  a: [\n# note\n"one\ntwo", [three,\nfour]]', { a: ['one two', ['three', 'four']] }],
  ['  a: "one"# note\n  b: [two]# note', { a: 'one', b: ['two'] }],
  ['  a: "it\\\'s"', { a: "it's" }],
  [
    '  a: [yes, No, on, OFF, y, "yes", ~, 12:30, 2001-12-14]',
    { a: [true, false, true, false, true, 'yes', null, '12:30', '2001-12-14'] },
  ],
  ['  a: [0440, 0o17, 0x1F, 0b11, 8_000, 09, 1e3, -.5, 1.2.3]', { a: [288, 15, 31, 3, 8000, 9, 1000, -0.5, '1.2.3'] }],
  ['  a: [!!str 1, !!int "2", !other 3, !!binary aGk=]', { a: ['1', 2, '3', 'hi'] }],
  ['  a:\n  b: ""\n  on: 1', { a: null, b: '', true: 1 }],
  ['  a: &a {k: 1}\n  b: {k: 2, <<: *a}\n  c: {<<: *a, k: 2}', { a: { k: 1 }, b: { k: 1 }, c: { k: 2 } }],
  ['  a: {<<: [{k: 1}, {k: 2, l: 2}], <<: {m: 3}}', { a: { k: 1, l: 2, m: 3 } }],
  [`  a: &a [1]\n  b: [${Array(150).fill('*a').join(', ')}]`, { a: [1], b: Array(150).fill([1]) }],
  ['  a:\t1\n  b: [2,\t3]\t# note', { a: 1, b: [2, 3] }],
  ['  a: 1\r  b: 2\r\n  c: 3', { a: 1, b: 2, c: 3 }],
  ['  a: 1\u0085  b: "x\u0085  y"', { a: 1, b: 'x y' }],
  ['  a: [-f, -]\n  b: [-, c]', { a: ['-f', '-'], b: ['-', 'c'] }],
  ['  a: &k key\n  *k: 2', { a: 'key', key: 2 }],
  ['  a:\n  |\n   text', { a: 'text\n' }],
  ['  a: 1\n...\n', { a: 1 }],
];

export const podWith = (extra: string) => `apiVersion: v1
kind: Pod
metadata:
  name: worker
  labels: { cortexgate/inject: 'true' }
  annotations: { cortexgate/config: gate, cortexgate/port: '8000' }
spec:
  hostNetwork: no
  containers: [{ name: agent, ports: [{ name: http, containerPort: 8_000 }] }]
extra:
${extra}
`;
