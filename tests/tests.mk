TEST_SOURCES = $(sort $(shell find tests bench -name '*.c'))
TEST_FLAGS = $(USER_FLAGS) -iquote tests $(shell $(PKG_CONFIG) --cflags cmocka)
CMOCKA = $(shell $(PKG_CONFIG) --libs cmocka)

SANITIZED_OBJECTS = $(USER_SOURCES:%.c=$(BUILD)/sanitized/%.o)
UNIT_TESTS = $(patsubst %.c,$(BUILD)/sanitized/%,$(wildcard tests/unit/*/test_*.c))
HARNESS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/integration/harness/*.c))
# The suites' sources are in a folder for each topic, and their programs side by side.
SUITE_SOURCES = $(wildcard tests/integration/*/test_*.c)
program_of = $(BUILD)/tests/integration/$(basename $(notdir $(1)))
SUITE_PROGRAMS = $(foreach source,$(SUITE_SOURCES),$(call program_of,$(source)))
INTEGRATION = $(BUILD)/cgtide $(BUILD)/tests/integration/cgtide $(BUILD)/tests/integration/workload $(SUITE_PROGRAMS) \
	$(BUILD)/tests/programs/holders-c
PROGRAMS = $(addprefix $(BUILD)/tests/programs/,holders-clang holders-cc holders-rs holders-go holders.so \
	Holders.class Service.class)

TOOLS = $(BUILD)/tools/prometheus
ON_HOST = $(INTEGRATION) $(PROGRAMS) $(TOOLS) $(BUILD)/tools/victoria-metrics $(BUILD)/sanitized/cgtide
FUZZER = $(BUILD)/sanitized/fuzzer $(BUILD)/tests/fuzz/seed.o

# Debian suites: Linux 5.10, 6.1, 6.12 and the newest. The last two are built without v1's memory.
SUITES = trixie:8cpus trixie-backports bullseye bullseye:v1 bookworm bookworm:v1 trixie \
	bookworm:arm64 trixie:arm64 trixie:arm64-16k
QUICK_SUITES = bookworm trixie
PACKAGES = static image-root deb $(BUILD)/cgtide.1
kernels_of = $(patsubst %,$(BUILD)/kernels/%/vmlinuz,$(subst :,-,$(subst :v1,,$(subst :8cpus,,$(1)))))
ARM64_ROOT = $(abspath $(BUILD))/arm64/sysroot

RUN_HOST = BUILD=$(BUILD) tests/integration/run $(TESTS)

.PHONY: test test-unit test-fuzz test-host test-sanitized test-healthy test-vm test-deploy test-debian test-k8s bench \
	test-night test-advice test-gate pictures try-helm integration arm64

# The kernel tests come last and in turn even under -j, since they need the CPUs to themselves.
test: test-unit test-fuzz test-deploy $(ON_HOST) $(call kernels_of,$(QUICK_SUITES)) ## Run all tests (as root)
	@$(RUN_HOST)
	@BUILD=$(BUILD) tests/vm/run --quick

test-unit: $(UNIT_TESTS) ## Run the unit tests, under ASan and UBSan
	@set -e; for test in $(UNIT_TESTS); do $$test; done

test-fuzz: $(FUZZER) ## Fuzz the parsers briefly, or each for FUZZ_SECONDS; TARGETS picks some
	@BUILD=$(BUILD) tests/fuzz/run $(TARGETS)

test-host: $(ON_HOST) ## Test on this kernel; TESTS picks suites (as root)
	@$(RUN_HOST)

test-sanitized: $(ON_HOST) ## The same, with the agent under ASan and UBSan
	@TEST_BINARY=$(BUILD)/sanitized/cgtide $(RUN_HOST)

test-healthy: $(INTEGRATION) ## Watch a healthy node for ten minutes, which must give no stall (as root)
	@BUILD=$(BUILD) TEST_HEALTHY_SECONDS=600 tests/integration/run 'cpu_stalls:a_healthy*'

test-vm: $(INTEGRATION) $(call kernels_of,$(SUITES)) $(if $(findstring :arm64,$(SUITES)),arm64) ## Test in QEMU guests; SUITES picks Debian kernels
	@BUILD=$(BUILD) TESTS="$(TESTS)" tests/vm/run $(SUITES)

SCENERY = $(BUILD)/cgtide $(BUILD)/tools/jre $(BUILD)/tools/postgresql $(BUILD)/tests/programs/Service.class \
	$(call kernels_of,trixie)

test-night: $(SCENERY) ## Have `cgtide why` explain a night's troubles in a guest
	@BUILD=$(BUILD) tests/scenes/run night

pictures: $(SCENERY) ## Retake the manual's pictures from that night
	@BUILD=$(BUILD) scripts/take-pictures docs/images

test-advice: $(SCENERY) ## Apply the sizing advice in a guest, beside VPA's and KRR's
	@BUILD=$(BUILD) tests/scenes/run advice

test-gate: $(BUILD)/cgtide ## Count the CI gate's false failures and catches, on four applications
	@/usr/bin/python3 -B tests/apps/gate.py $< $(KINDS)

test-deploy: $(TOOLS) $(PACKAGES) try-helm ## Test the chart, the alerts and the packages
	@BUILD=$(BUILD) tests/deploy/run

test-debian: $(call kernels_of,bullseye bookworm trixie) ## Build in a fresh chroot of Debian 13, or of SUITE (as root)
	@tests/deploy/build-on $(or $(SUITE),trixie) $(^D)

test-k8s: $(INTEGRATION) $(BUILD)/tests/k8s/pause $(BUILD)/node/vmlinuz image-root deb $(HELM) ## Test on real Kubernetes in a guest (as root)
	@BUILD=$(BUILD) tests/k8s/run

bench: $(INTEGRATION) $(BUILD)/tests/integration/test_bench $(BUILD)/tests/bench/fill-history \
		$(BUILD)/tools/victoria-metrics $(BUILD)/tools/atop $(call kernels_of,trixie) ## Measure the cost; ONLY picks by a glob (as root)
	@BUILD=$(BUILD) bench/run '$(ONLY)'

# Debian has no helm. Without it, the chart's tests say that they are skipped.
try-helm: | $(AFTER_DEPS)
	-@$(MAKE) --no-print-directory $(HELM)

integration: $(INTEGRATION)

arm64: $(ARM64_ROOT)/bin/busybox
	@PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
		PKG_CONFIG_LIBDIR=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) --no-print-directory integration BUILD=$(BUILD)/arm64 \
		CC='$(CLANG) --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT) -fuse-ld=lld -Qunused-arguments'

$(ARM64_ROOT)/bin/busybox: tests/vm/fetch-sysroot | $(AFTER_DEPS)
	$< arm64 $(ARM64_ROOT)
	touch $@

$(BUILD)/node/vmlinuz: tests/k8s/build-node tests/k8s/job.service | $(AFTER_DEPS)
	$< $(@D)

$(TOOLS): | $(AFTER_DEPS)
	tests/integration/fetch-tool $(@D) prometheus promtool prometheus

# A JVM that is small enough for a guest.
$(BUILD)/tools/jre: | $(AFTER_DEPS)
	jlink --add-modules java.base --strip-debug --no-header-files --no-man-pages --output $@

$(BUILD)/tools/postgresql: | $(AFTER_DEPS)
	tests/scenes/fetch-postgresql $@

$(BUILD)/tools/victoria-metrics $(BUILD)/tools/atop: | $(AFTER_DEPS)
	tests/integration/fetch-tool $(@D) $(@F) $(@F)

$(BUILD)/kernels/%/vmlinuz: tests/vm/fetch-kernel | $(AFTER_DEPS)
	tests/vm/fetch-kernel $* $(@D)

$(BUILD)/sanitized/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CLANG) $(TEST_FLAGS) -DTEST_SWITCHES $(SANITIZERS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/sanitized/cgtide: $(SANITIZED_OBJECTS)
	$(CLANG) $(SANITIZERS) $^ $(LIBS) -o $@

$(BUILD)/sanitized/libcgtide.a: $(filter-out %/main.o,$(SANITIZED_OBJECTS))
	@rm -f $@
	$(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/sanitized/tests/unit/unit.o $(BUILD)/sanitized/tests/synthetic/node.o \
		$(BUILD)/sanitized/libcgtide.a
	$(CLANG) $(SANITIZERS) $^ $(LIBS) $(CMOCKA) -o $@

$(BUILD)/sanitized/fuzzer: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/fuzz/*.c)) \
		$(BUILD)/sanitized/libcgtide.a
	$(CLANG) $(SANITIZERS) -fsanitize=fuzzer $^ $(LIBS) -o $@

# A small ELF file with a compiler's mark.
$(BUILD)/tests/fuzz/seed.o: | $(AFTER_DEPS)
	@mkdir -p $(@D)
	echo 'int seed;' | $(CC) -x c -c - -o $@

$(BUILD)/tests/%.o: tests/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -O2 -g -MMD -MP -c $< -o $@

$(BUILD)/tests/integration/workload: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/integration/puppet/*.c))
$(BUILD)/tests/k8s/pause: $(BUILD)/tests/k8s/pause.o
$(BUILD)/tests/integration/workload $(BUILD)/tests/k8s/pause:
	$(CC) -static $^ -pthread -o $@

# Programs whose stacks are sampled. None of the first three has frame pointers, and Go's is stripped.
BUILD_c = $(CC) -O2 -g -fomit-frame-pointer $< -o $@
BUILD_cc = $(CXX) -O2 -fomit-frame-pointer $< -o $@
BUILD_rs = MAKEFLAGS= rustc -O $< -o $@
BUILD_go = GOCACHE=$(abspath $(BUILD))/go go build -ldflags='-s -w' -o $@ $<
$(BUILD)/tests/programs/holders-%: tests/programs/holders.% | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BUILD_$*)

$(BUILD)/tests/programs/holders-clang: tests/programs/holders.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CLANG) -O2 -g $< -o $@

$(BUILD)/tests/programs/holders.so: tests/programs/holders.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(BUILD_c) -shared -fPIC

$(BUILD)/tests/programs/%.class: tests/programs/%.java | $(AFTER_DEPS)
	javac -Xlint:all -Werror -d $(@D) $<

# The program, with the switches that force the paths of other kernels.
$(BUILD)/tests/switched_loader.o: user/source/bpf/loader.c $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) -DTEST_SWITCHES $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/tests/integration/cgtide: $(filter-out %/bpf/loader.o,$(USER_OBJECTS)) $(BUILD)/tests/switched_loader.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LINK_HARDENING) $(LDFLAGS) $^ $(LIBS) -o $@

# The benchmarks use the tests' harness, and run as one more suite.
$(BUILD)/tests/integration/test_bench: $(patsubst %.c,$(BUILD)/tests/%.o,$(wildcard bench/*.c)) $(HARNESS)
	$(CC) $^ $(LIBS) $(CMOCKA) -o $@

$(BUILD)/tests/bench/fill-history: $(BUILD)/tests/bench/fill/main.o $(BUILD)/tests/synthetic/node.o \
		$(filter-out %/main.o,$(USER_OBJECTS))
	$(CC) $^ $(LIBS) -o $@

$(BUILD)/tests/bench/%.o: bench/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -O2 -g -MMD -MP -c $< -o $@

# These share no code with the product, so that they cannot share its mistakes.
$(foreach source,$(SUITE_SOURCES),$(eval $(call program_of,$(source)): $(BUILD)/$(source:.c=.o)))
$(SUITE_PROGRAMS): $(HARNESS)
	$(CC) $^ $(LIBS) $(CMOCKA) -o $@
