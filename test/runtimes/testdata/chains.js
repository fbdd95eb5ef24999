// A program whose call chains are known. It prints a line once it is running, and then runs its cases in turn.
"use strict";

function own_spin(n) {
  let x = 1;
  for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003;
  return x;
}
function own_inner(n) { return own_spin(n) + 1; }
function own_outer(n) { return own_inner(n) + 1; }

// The optimising compilers inline these.
function own_calls() {
  let total = 0;
  for (let i = 0; i < 500; i++) total += own_outer(200);
  return total;
}

// Each closure is young, and the collector soon puts one of the other kind in its place.
let kept;
function own_left(i) {
  const own_first = () => { kept = new Array(200).fill(i); return own_spin(50); };
  return Reflect.apply(own_first, null, []);
}
function own_right(i) {
  const own_second = () => { kept = new Array(200).fill(i); return own_spin(50); };
  return Reflect.apply(own_second, null, []);
}
function own_closures() {
  for (let i = 0; i < 1000; i++) (Math.random() < 0.5 ? own_left : own_right)(i);
}

const numbers = Array.from({ length: 2000 }, (_, i) => i * 7919 % 2003);
function own_compare(a, b) { return own_spin(15) * 0 + a - b; }
function own_builtins() {
  return JSON.stringify(numbers.slice().sort(own_compare)).length;
}

const text = "ab".repeat(300);
function own_regexp() { return /(a|b)*c/.test(text); }

class own_Cart {
  constructor() { this.size = own_spin(20000); }
  get own_total() { return own_spin(80000); }
}
function own_classes() { return new own_Cart().own_total; }

const shop = {};
shop.own_inferred = function () { return own_spin(60000); };
const nameless = Array.of(() => own_spin(60000));
function own_anonymous() { return shop.own_inferred() + nameless[0](); }

function* own_generator() { for (let i = 0; i < 10; i++) yield own_spin(5000); }
function own_generators() { for (const value of own_generator()) kept = value; }

async function own_resumed() { await null; own_spin(100000); }

// Each function is compiled anew, and then freed, so that others take its addresses.
let compiled = 0;
function compile(name) {
  const source = `(function ${name}(n) { let x = ${compiled++}; for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003; return x; })`;
  return require("vm").runInThisContext(source, `${name}.js`);
}
function own_odd() { const f = compile("own_oddly"); for (let i = 0; i < 100; i++) f(20000); }
function own_even() { const f = compile("own_evenly"); for (let i = 0; i < 100; i++) f(20000); }

function own_main() {
  if (globalThis.gc && Date.now() % 2000 < 1000 && Math.random() < 0.2) { // in the pauses, even a slow reader finds names
    (Math.random() < 0.5 ? own_odd : own_even)();
    gc();
  }
  for (const run of [own_calls, own_closures, own_builtins, own_regexp, own_classes, own_anonymous, own_generators]) run();
  own_resumed().then(() => setImmediate(own_main));
}
console.log("running");
own_main();
