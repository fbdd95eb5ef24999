"""Runs the cases that its arguments name, in turn and for ever. The thread is named after the case that is running."""
import asyncio
import ctypes
import json
import mmap
import os
import sys
import threading
import time
import zlib

libc = ctypes.CDLL(None)
noise = os.urandom(50_000)


def own_spin(n=300):
    while n:
        n -= 1
    return n


def own_next(name):
    libc.prctl(15, name.encode())  # PR_SET_NAME
    return time.monotonic() + 0.03


class Cart:
    def own_total(self):
        return own_spin()

    def own_init(self):
        own_spin(20)

    def own_item(self, index):
        return own_spin(20)

    __init__, __getitem__ = own_init, own_item


def own_calls():
    Cart().own_total()
    Cart()[0]
    sorted(range(20), key=own_spin)


def own_produce():
    for n in range(20):
        yield own_spin(n)


def own_relay():
    yield from own_produce()


def own_generator():
    sum(own_relay())
    for _ in own_relay():
        pass


async def own_wait():
    for _ in range(10):
        await asyncio.sleep(own_spin())


async def own_task():
    await own_wait()


loop = asyncio.new_event_loop()


def own_asyncio():
    loop.run_until_complete(asyncio.wait([loop.create_task(own_task()) for _ in range(3)]))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def own_compare(a, b):
    return own_spin(30)


def own_extension():
    libc.qsort((ctypes.c_int * 50)(), 50, 4, own_compare)


def own_library():
    json.dumps([{"a": [1, 2]}] * 20, indent=1, cls=json.JSONEncoder)


def own_raise():
    raise ValueError


def own_throwing():
    for _ in range(100):
        try:
            own_raise()
        except ValueError:
            pass


def own_down(n):
    return own_up(n - 1) if n else own_spin(5000)


def own_up(n):
    return own_down(n - 1)


def own_recursion():
    own_down(60)


def own_deep():
    own_down(800)


def own_compress():
    zlib.compress(noise)  # without the GIL


def own_thread(name, work):
    until = own_next(name)
    while time.monotonic() < until:
        work()
    own_next("idle")


def own_threads():
    own_next("idle")
    threads = [threading.Thread(target=own_thread, args=job) for job in [("holder", own_spin), ("released", own_compress)]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def own_fork():
    own_next("idle")
    if os.fork() == 0:
        own_thread("worker", own_spin)
        os._exit(0)
    os.wait()


def own_reused(turns=iter(range(10**9))):
    """Each function takes the addresses of the last, which has just been freed."""
    name = "copy%d" % (next(turns) % 7)
    scope = {}
    exec("def %s(n):\n while n: n -= 1" % name, scope)
    until = own_next(name)
    while time.monotonic() < until:
        scope[name](1000)
    scope.clear()
    own_next("idle")


def own_unicode():
    größe()


def größe():
    合計()


def 合計():
    own_spin()


def own_device(mapped=[]):
    if not mapped:
        mapped.append(mmap.mmap(os.open(os.environ["DEVICE"], os.O_RDWR), 4096, mmap.MAP_PRIVATE))
    own_next("mapped")
    own_spin(100_000)
    own_next("idle")


def own_sleep(_):
    print(threading.get_native_id(), flush=True)
    time.sleep(1000)


def own_sleeper():
    sorted([0], key=own_sleep)


def own_main():
    if sys.argv[1] == "sleep":
        for target in threading.Event().wait, own_sleeper, threading.Event().wait:
            threading.Thread(target=target).start()
        time.sleep(1000)
    print(flush=True)
    while True:
        for name in sys.argv[1:]:
            until = own_next(name)
            while time.monotonic() < until:
                globals()["own_" + name]()


own_main()
