// Answers each request with a table of made-up orders.
import { createServer } from "node:http";

type Order = { customer: string; day: string; price: number };

function page(seed: number, size: number): string {
  const orders = Array.from({ length: size }, (_, i): Order => ({ customer: `customer ${(seed + i) % 17}`, day: new Date(i * 864e5).toISOString(), price: (seed * i) % 7919 }));
  const byCustomer = Map.groupBy(JSON.parse(JSON.stringify(orders)) as Order[], (o) => o.customer);
  const rows = [...byCustomer.values()].flatMap((group) => group.toSorted((a, b) => a.price - b.price));
  return rows.map((o) => `<tr><td>${o.customer.replace(/\s+/g, "&nbsp;")}<td>${o.day}<td>${o.price.toFixed(2)}`).join("\n");
}

let served = 0;
createServer((request, response) => {
  response.end(page(++served, Number(new URL(request.url ?? "", "http://localhost").searchParams.get("size"))));
}).listen(Number(process.argv[2]), "127.0.0.1");
setInterval(() => console.log(String(served)), 200);
