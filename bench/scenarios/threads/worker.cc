// A pool of four threads. Each line has a letter for each thread, which names its job in that round.
#include <barrier>
#include <cstdlib>
#include <iostream>
#include <queue>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

static long route() {
  const int nodes = 9000;
  std::vector<int> distance(nodes, 1 << 30);
  std::priority_queue<std::pair<int, int>> frontier;
  for (frontier.push({0, 0}); !frontier.empty();) {
    auto [cost, node] = frontier.top();
    frontier.pop();
    if (-cost >= distance[node]) continue;
    distance[node] = -cost;
    for (int step : {7, 31, 211}) frontier.push({cost - 1 - node % step, (node * step + 1) % nodes});
  }
  return distance[nodes / 2];
}

static long intern() {
  std::unordered_set<std::string> names;
  for (int i = 0; i < 20000; i++) names.insert("a rather long symbol " + std::to_string(i * 37 % 9001));
  return names.size();
}

static long blur() {
  std::vector<unsigned char> image(200000, 7);
  for (int pass = 0; pass < 5; pass++)
    for (size_t i = 1; i + 1 < image.size(); i++) image[i] = (image[i - 1] + 2 * image[i] + image[i + 1] + i) / 4;
  return image[99];
}

int main() {
  const int threads = 4;
  static std::string jobs;
  static std::barrier round(threads + 1);
  for (int i = 0; i < threads; i++)
    std::thread([i] {
      for (volatile long result = 0;; round.arrive_and_wait()) {
        round.arrive_and_wait();
        result = result + (jobs[i] == 'r' ? route() : jobs[i] == 'i' ? intern() : blur());
      }
    }).detach();
  while (std::cin >> jobs) {
    round.arrive_and_wait();
    round.arrive_and_wait();
    std::cout << "TASK_DONE" << std::endl;
  }
  std::_Exit(0);
}
