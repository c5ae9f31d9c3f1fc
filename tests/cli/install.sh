#!/bin/bash
# Installs into a prefix that is then moved, and maps a dive there with the C example, away from the build.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cmake --install "$BUILD" --prefix "$work/first" >/dev/null
mv first prefix
PATH=$work/prefix/bin:$PATH
PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name reefmap.pc)")
export PKG_CONFIG_PATH

if ldd prefix/bin/reefmap | grep -e "$BUILD" -e "$SOURCE" -e "not found"; then
    exit 1
fi
if nm -D --defined-only "$(pkg-config --variable=libdir reefmap)/libreefmap.so" | grep -v ' reefmap_'; then
    exit 1
fi
grep -q 'least\\-diameter' prefix/share/man/man1/reefmap.1

# shellcheck disable=SC1091
. prefix/share/bash-completion/completions/reefmap
COMP_WORDS=(reefmap map --len) COMP_CWORD=2
_reefmap reefmap
test "${COMPREPLY[*]}" = --length

# shellcheck disable=SC2046
cc prefix/share/doc/reefmap/examples/map.c $(pkg-config --cflags --libs reefmap) \
    -Wl,-rpath,"$(pkg-config --variable=libdir reefmap)" -o map
./map "$FIXTURES/plain/video.mp4" survey 2>/dev/null | grep "^Mapped [1-9]"
reefmap scale survey --length 3
