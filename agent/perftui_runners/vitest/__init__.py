"""The runners for vitest. The scripts in `js` run in Node, and the rest starts them."""
