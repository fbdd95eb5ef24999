"""Has a thread wait in each way, in a function named after it, until standard input ends."""
import concurrent.futures
import queue
import sys
import threading
import time

held, slots = threading.Lock(), threading.Semaphore(0)


def in_lock():
    held.acquire()


def in_semaphore():
    slots.acquire()


def in_queue():
    queue.Queue().get()


def in_simple_queue():
    queue.SimpleQueue().get()


def in_event():
    threading.Event().wait()


def in_sleep():
    time.sleep(1000)


def in_join():
    threads[0].join()


def in_pipe():
    print("ready", flush=True)
    sys.stdin.read()


held.acquire()
waits = in_lock, in_semaphore, in_queue, in_simple_queue, in_event, in_sleep, in_join
threads = [threading.Thread(target=wait, daemon=True) for wait in waits]
for thread in threads:
    thread.start()
pool = concurrent.futures.ThreadPoolExecutor()
pool.submit(int).result()
in_pipe()
