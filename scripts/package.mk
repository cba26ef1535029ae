VERSION = $(shell sed -n 's/.*CGTIDE_VERSION "\(.*\)"/\1/p' user/base/version.h)
IMAGE ?= cgtide:$(VERSION)
ENGINE ?= $(firstword $(shell command -v podman docker) podman)
HELM = $(BUILD)/tools/helm

INSTALLED = bin/cgtide share/man/man1/cgtide.1 share/bash-completion/completions/cgtide

.PHONY: install uninstall static deb image image-root manifest

install: $(BUILD)/cgtide $(BUILD)/cgtide.1 ## Install under DESTDIR and PREFIX
	install -D -m 755 $(BUILD)/cgtide "$(DESTDIR)$(PREFIX)/$(word 1,$(INSTALLED))"
	install -D -m 644 $(BUILD)/cgtide.1 "$(DESTDIR)$(PREFIX)/$(word 2,$(INSTALLED))"
	install -D -m 644 deploy/completion.bash "$(DESTDIR)$(PREFIX)/$(word 3,$(INSTALLED))"

uninstall: ## Remove what install put there
	rm -f $(INSTALLED:%="$(DESTDIR)$(PREFIX)/%")

static: $(BUILD)/static/cgtide ## Build build/static/cgtide, which needs no library

deb: | $(AFTER_DEPS) ## Build a Debian package in build/deb
	scripts/build-deb $(VERSION) $(BUILD)/deb

image: ## Build the container image with ENGINE, as IMAGE
	$(ENGINE) build -f Containerfile -t $(IMAGE) .

image-root: $(BUILD)/cgtide
	scripts/stage-image $< $(BUILD)/image-root

manifest: $(HELM) ## Render the chart to deploy/kubernetes.yaml
	HELM=$(HELM) scripts/render-manifest > deploy/kubernetes.yaml

$(BUILD)/cgtide.1: docs/cgtide.1.scd scripts/man-options $(BUILD)/cgtide
	scripts/man-options $(BUILD)/cgtide < $< > $@.scd
	scdoc < $@.scd > $@

# The files that differ in the static build.
STATIC_VARIANTS = library.o static_libelf.o

$(BUILD)/static/%.o: user/base/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) -DSTATIC_BUILD $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# The linker warns of plug-ins. Only a host name in --listen could reach one, through nsswitch.conf.
$(BUILD)/static/cgtide: $(filter-out $(STATIC_VARIANTS:%=$(BUILD)/user/base/%),$(USER_OBJECTS)) \
		$(STATIC_VARIANTS:%=$(BUILD)/static/%)
	$(CC) $(CFLAGS) -static-pie -s -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS) $^ \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -lm -pthread -o $@

$(HELM): | $(AFTER_DEPS)
	scripts/fetch-conda $(@D) kubernetes-helm -- helm
