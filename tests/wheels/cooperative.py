"""gevent, whose compiled modules extend greenlets from C."""

from gevent import monkey

monkey.patch_all()

import gc
import socket
import time
import weakref

import gevent
from gevent import local, pool, queue, server


def shout(connection, _):
    with connection, connection.makefile("rb") as lines:
        for line in lines:
            connection.sendall(line.upper())


def ask(number):
    own.number = number
    with socket.create_connection(listener.address) as connection, connection.makefile("rb") as lines:
        connection.sendall(b"call %d\n" % number)
        time.sleep(0.001)
        return lines.readline() == b"CALL %d\n" % own.number


own, listener = local.local(), server.StreamServer(("127.0.0.1", 0), shout)
listener.start()
print(sum(pool.Pool(20).map(ask, range(200))), gevent.Greenlet.__module__)
listener.stop()

channel = queue.Queue(2)
producer = gevent.spawn(lambda: [channel.put(item) for item in [*range(3000), StopIteration]])
print(sum(channel), len(producer.get()))

sleeper = gevent.spawn(time.sleep, 600)
sleeper.label = sleeper
try:
    with gevent.Timeout(0.01):
        sleeper.join()
except gevent.Timeout:
    sleeper.kill()
print(sleeper.dead, type(sleeper.value).__name__)
reference = weakref.ref(sleeper)
del sleeper
gevent.sleep(0.001)
gc.collect()
print(reference(), gevent.get_hub().threadpool.apply(pow, (2, 10)))
