.PHONY: lint-js
lint-js: .ci/js/node_modules ## Check all JavaScript with eslint and tsc (needs node)
	.ci/js/node_modules/.bin/eslint --config .ci/js/eslint.config.js .
	.ci/js/node_modules/.bin/tsc --project .ci/js

.ci/js/node_modules: .ci/js/package-lock.json
	npm ci --prefix .ci/js --no-audit --no-fund
	touch $@
