// Run from the repository root (make lint-js), so that the patterns count from there.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["bin/", "build/", "dist/", "**/.*/", "**/node_modules/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Text must stay text: use textContent.",
        })),
      ],
    },
  },
];
