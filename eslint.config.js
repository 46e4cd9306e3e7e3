import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** The folders of src/, top down. Imports point down this list, never up. */
const LAYERS = [
  'cli',
  'tools',
  'kubernetes',
  'app',
  'servers',
  'notifications',
  'holds',
  'upstream',
  'admission',
  'http',
  'evidence',
  'receipts',
  'store',
  'telemetry',
  'config',
  'client',
  'protocols',
  'proof',
  'policy',
  'core',
];

const layering = LAYERS.map((layer, index) => ({
  files: [`src/${layer}/**`],
  rules: {
    '@typescript-eslint/no-restricted-imports': [
      'error',
      {
        patterns: [
          { regex: `^(\\.\\./)+(${LAYERS.slice(0, index).join('|')})/`, message: 'Imports point down the layers.' },
          { regex: '/admission/permit\\.js$', allowTypeImports: true, message: 'Only admission makes permits.' },
        ],
      },
    ],
  },
}));

export default defineConfig(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  ts.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { project: './tsconfig.lint.json', tsconfigRootDir: import.meta.dirname } },
    rules: {
      eqeqeq: 'error',
      'no-undef': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowNullish: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['console/**'],
    languageOptions: { parserOptions: { project: './console/tsconfig.json' } },
  },
  {
    files: ['src/**', 'console/**'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  layering,
  {
    // Tests need no type annotations. They keep the rules that matter most there: an un-awaited assertion checks nothing.
    files: ['test/**', '**/*.js', '**/*.mjs'],
    rules: Object.fromEntries(
      [
        'no-explicit-any',
        'no-non-null-assertion',
        'no-confusing-void-expression',
        'no-unsafe-argument',
        'no-unsafe-assignment',
        'no-unsafe-call',
        'no-unsafe-member-access',
        'no-unsafe-return',
        'restrict-plus-operands',
        'restrict-template-expressions',
      ].map((rule) => [`@typescript-eslint/${rule}`, 'off']),
    ),
  },
);
