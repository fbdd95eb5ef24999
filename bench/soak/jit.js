// Answers each number with a function that is newly compiled, so that code keeps being replaced.
let compiled = 0;
require("readline").createInterface({ input: process.stdin }).on("line", (n) => {
  const mix = eval(`(function mix${compiled++}() {
    let sum = 0;
    for (let i = 0; i < 3e6; i++) sum = i % ${n} ? (sum + i) | 0 : sum ^ i;
    return sum;
  })`);
  console.log(String(mix()));
});
