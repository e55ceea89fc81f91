.PHONY: dist wheel

WHEEL_TOOLS := $(CACHE)/wheel-tools

dist: build ## Write an archive with licence notices, and its checksum, to dist/
	bash .ci/packaging/archive "$(VERSION)"

wheel: toolchain $(WHEEL_TOOLS)/ready ## Write a wheel with the Python package and both binaries to dist/
	rm -rf build/wheel dist/worldtick-*.whl
	VERSION='$(VERSION)' $(WHEEL_TOOLS)/bin/hatchling build --target wheel --directory build/wheel
ifeq ($(shell uname),Linux)
	PATH="$(WHEEL_TOOLS)/bin:$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
else
	mkdir -p dist && cp build/wheel/*.whl dist
endif

$(WHEEL_TOOLS)/ready:
	$(WORLDTICK_PYTHON) -m venv --clear $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/pip install -q 'hatchling>=1.27' 'auditwheel>=6; sys_platform == "linux"' 'patchelf; sys_platform == "linux"'
	touch $@
