#!/bin/sh
# Usage: stubs.sh PYTHON write|check. Generates the gRPC stubs from proto/, or checks that they match it.
set -eu
python=$1
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

generate() { # SERVICE PACKAGE SOURCE_ROOT MODE
    "$python" -m grpc_tools.protoc "-I$2=proto" --python_out="$fresh" --pyi_out="$fresh" \
        --grpc_python_out="$fresh" "$2/$1.proto"
    for file in "$fresh/$2"/*; do
        if [ "$4" = write ]; then
            cp "$file" "$3/$2/"
        elif ! cmp -s "$file" "$3/$2/${file##*/}"; then
            echo "$3/$2/${file##*/} does not match proto/$1.proto; run 'make stubs'" >&2
            exit 1
        fi
    done
}

generate agent perftui_agent/stubs agent "$2"
generate control perftui/run/stubs . "$2"
