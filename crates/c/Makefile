# make install [PREFIX=/usr/local] [DESTDIR=] [PROFILE=release]
#     Builds and installs both libraries, the header and the pkg-config file.
# make header
#     Writes include/planish.h again, with cbindgen 0.28 or later.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PROFILE ?= release
CARGO ?= cargo
CARGO_TARGET_DIR ?= ../../target
HEADER ?= include/planish.h

built = $(CARGO_TARGET_DIR)/$(patsubst dev,debug,$(PROFILE))/libplanish_c
version = $(lastword $(subst @, ,$(shell $(CARGO) pkgid)))

ifeq ($(shell uname),Darwin)
extension = dylib
versioned = libplanish.0.dylib
else
extension = so
versioned = libplanish.so.0
system_libraries = -lpthread -ldl -lm
endif

.PHONY: libraries install header

libraries:
	$(CARGO) build --profile $(PROFILE) --target-dir "$(CARGO_TARGET_DIR)"

install: libraries
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 include/planish.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(built).a" "$(DESTDIR)$(LIBDIR)/libplanish.a"
	install "$(built).$(extension)" "$(DESTDIR)$(LIBDIR)/$(versioned)"
	ln -sf $(versioned) "$(DESTDIR)$(LIBDIR)/libplanish.$(extension)"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(version)|; s|@SYSTEM@|$(system_libraries)|' \
		planish.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/planish.pc"

header:
	cbindgen --quiet --config cbindgen.toml --output "$(HEADER)" src/lib.rs
