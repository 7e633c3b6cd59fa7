import js from '@eslint/js';
import globals from 'globals';

export default [
  { rules: { ...js.configs.recommended.rules, eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    files: ['extension/alertconsoleextension/page/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) =>
        ({ property, message: 'Text from logs must stay text: build elements with h().' }))],
    },
  },
  {
    files: ['clients/node/**/*.js', 'e2e/*/node/*.js'],
    languageOptions: { globals: globals.node, sourceType: 'commonjs' },
  },
];
