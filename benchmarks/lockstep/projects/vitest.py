"""Four vitest benchmarks in TypeScript: arithmetic, objects, text and lookups. The last one is async."""

from collections.abc import Sequence

from benchmarks.support.npm import PACKAGE, lock_file

NAMES = ("arithmetic", "objects", "text", "lookups")
HARNESS = '[harness]\nkind = "vitest"\n'
_ITERATIONS = (20_000, 10_000, 400, 4000)
_PROGRAM = """\
// The counts are in an array, so that every version has the same machine code.
const counts: number[] = [%d, %d, %d, %d];

interface Order {
  item: string;
  counts: number[];
}

const prices = new Map(Array.from({ length: 100 }, (_, number) => [`item-${number}`, number]));
export const last: { state?: number; order?: Order; line?: string } = {};

export function arithmetic(): void {
  let next = 1;
  for (let i = 0; i < counts[0]; i++) next = (next * 75 + 74) %% 65537;
  last.state = next;
}

export function objects(): void {
  for (let i = 0; i < counts[1]; i++) last.order = { item: 'tea', counts: [1, i] };
}

export function text(): void {
  for (let i = 0; i < counts[2]; i++) last.line = 'two green teas'.split(' ').join('-').toUpperCase();
}

export async function lookups(): Promise<void> {
  const table = await prices;
  for (let i = 0; i < counts[3]; i++) last.state = table.get('item-7')! + table.get('item-70')!;
}
"""


def files(factors: Sequence[float]) -> dict[str, str]:
    counts = tuple(round(count * factor) for count, factor in zip(_ITERATIONS, factors, strict=True))
    imports = f"import {{ bench }} from 'vitest';\nimport {{ {', '.join(NAMES)} }} from './src/shop';\n\n"
    return {
        "package.json": PACKAGE,
        "package-lock.json": lock_file(),
        "src/shop.ts": _PROGRAM % counts,
        "shop.bench.ts": imports + "".join(f"bench('{name}', () => {name}());\n" for name in NAMES),
    }
