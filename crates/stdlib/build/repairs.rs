//! Mends faults of the bundled library that CPython 3.14.8 does not have.

use crate::patches::Edit;

/// Faults that let another party's input do harm.
#[rustfmt::skip]
pub const SAFETY: &[Edit] = &[
    // A damaged cache is replaced, and does not stop every later import.
    ("importlib/_bootstrap_external.py", "return _compile_bytecode(bytes_data, name=fullname,", "source_path=source_path)",
     "try:\n                            return _compile_bytecode(bytes_data, fullname, bytecode_path, source_path)\n                        \
      except (EOFError, ValueError, TypeError): pass"),
    // A server must not keep a client reading for ever.
    ("http/client.py", "_MAXHEADERS = 100\n", "", "_MAXHEADERS = _MAXINTERIMRESPONSES = 100\n"),
    ("http/client.py", "        # read until we get a non-100 response\n", "while True:",
     "        interim = 0\n        while True:\n            if interim == _MAXINTERIMRESPONSES:\n                \
      raise HTTPException(f'got more than {interim} interim responses')\n            interim += 1"),
    ("http/client.py", "    def _read_and_discard_trailer(", "while True:",
     "    def _read_and_discard_trailer(self):\n        for _ in range(_MAXHEADERS + 1):"),
    ("http/client.py", "\n    def _get_chunk_left(", "",
     "        else:\n            raise HTTPException(f'got more than {_MAXHEADERS} trailers')\n\n    def _get_chunk_left("),
    // Without a name there is nothing to check the certificate against.
    ("ssl.py", "        self = cls.__new__(cls)\n        sslobj = context._wrap_bio(", "", "        \
        for name, given in ('server_hostname', bool(server_hostname)), ('session', session is not None):
            if server_side and given:
                raise ValueError(f'{name} can only be specified in client mode')
        if not server_hostname and context.check_hostname:
            raise ValueError('check_hostname requires server_hostname')
        self = cls.__new__(cls)
        sslobj = context._wrap_bio("),
    // A password stored for https must not be sent over http.
    ("urllib/request.py", "class HTTPPasswordMgr:", "", "\
def _scope(manager, uri, default_port):
    split = urlsplit(uri)
    return split.netloc and split.scheme or None, *manager.reduce_uri(uri, default_port)


def _covers(manager, stored, wanted):
    return len({stored[0], wanted[0]} - {None}) <= 1 and manager.is_suburi(stored[1:], wanted[1:])


class HTTPPasswordMgr:"),
    ("urllib/request.py", "self.reduce_uri(", "", "_scope(self, "),
    ("urllib/request.py", "self.reduce_uri(", "", "_scope(self, "),
    ("urllib/request.py", "self.reduce_uri(", "", "_scope(self, "),
    ("urllib/request.py", "self.reduce_uri(", "", "_scope(self, "),
    ("urllib/request.py", "self.is_suburi(", "", "_covers(self, "),
    ("urllib/request.py", "self.is_suburi(", "", "_covers(self, "),
    // A name that leaves the destination and comes back would create directories outside it.
    ("tarfile.py", "    # Ensure we stay in the destination\n", "",
     "    if os.pardir in name.split('/'):\n        new_attrs['name'] = name = os.path.normpath(name)\n"),
    // A hard link to a symbolic link would resolve from another directory than the one that was checked.
    ("tarfile.py", "os.link(tarinfo._link_target", "", "os.link(os.path.realpath(tarinfo._link_target)"),
    // A small read from an archive must not inflate a whole bomb.
    ("zipfile/__init__.py", "    def decompress(self, data):\n        if self._decomp", "",
     "    needs_input = property(lambda self: getattr(self._decomp, 'needs_input', True))\n\n    \
      def decompress(self, data, max_length=-1):\n        if self._decomp"),
    ("zipfile/__init__.py", "self._decomp.decompress(data", "", "self._decomp.decompress(data, max_length"),
    ("zipfile/__init__.py", "        else:\n            data = self._read2(n)", "",
     "        else:\n            data = self._read2(n if getattr(self._decompressor, 'needs_input', True) else 0)"),
    ("zipfile/__init__.py", "        else:\n            data = self._decompressor.decompress(data)", "", "        \
        elif hasattr(self._decompressor, 'needs_input'):
            data = self._decompressor.decompress(data, max(self.MIN_READ_SIZE, n))
            is_starved = self._decompressor.needs_input and self._compress_left <= 0
            self._eof = is_starved or self._decompressor.eof
        else:
            data = self._decompressor.decompress(data)"),
    // IDNA is defined on Unicode 3.2, so later case pairs must not make two host names equal.
    ("stringprep.py", "    return code.lower()", "", "    \
    lower = code.lower()
    is_new = 'Cn' in map(unicodedata.category, code + lower)
    return code if is_new else lower"),
    // A table's name goes inside a string literal of the query, where its quotes must be doubled.
    ("sqlite3/dump.py", "INTO {0} VALUES('{1}')' FROM", "table_name_ident,",
     "INTO {1} VALUES('{2}')' FROM {0};\".format(\n            table_name_ident, table_name_ident.replace(\"'\", \"''\"),"),
    // A namespace's URI is an attribute's value, and needs the same escaping.
    ("xml/sax/saxutils.py", "xmlns:%s=", "uri))", "xmlns:%s=%s' % (prefix, quoteattr(uri)))"),
    ("xml/sax/saxutils.py", " xmlns=", "uri)", " xmlns=%s' % quoteattr(uri))"),
    // A position in a path took time quadratic in the number of siblings.
    ("xml/etree/ElementPath.py", "            for elem in result:\n                try:\n                    parent = parent_map", "pass\n", "            \
            chosen = {}
            for elem in filter(parent_map.__contains__, result):
                group = parent_map[elem], elem.tag
                if group not in chosen:
                    chosen[group] = group[0].findall(elem.tag)[index:index + 1 or None]
                if chosen[group] and chosen[group][0] is elem:
                    yield elem\n"),
];

/// Hangs, leaks and lost events in `asyncio` and process pools.
#[rustfmt::skip]
pub const CONCURRENCY: &[Edit] = &[
    ("asyncio/base_events.py", "                self.close()\n                await self.wait_closed()", "",
     "                self.close()\n                self.close_clients()\n                await self.wait_closed()"),
    ("asyncio/base_events.py", "        sock.setblocking(False)\n\n        protocol = protocol_factory()", "_make_socket_transport(sock, protocol, waiter)", "        \
        transport = None
        try:
            sock.setblocking(False)
            protocol, waiter = protocol_factory(), self.create_future()
            transport = self._make_ssl_transport(
                sock, protocol, None if ssl is True else ssl, waiter, server_side=server_side,
                server_hostname=server_hostname, ssl_handshake_timeout=ssl_handshake_timeout,
                ssl_shutdown_timeout=ssl_shutdown_timeout,
            ) if ssl else self._make_socket_transport(sock, protocol, waiter)
        finally:
            if transport is None:
                sock.close()"),
    // `wait` ends when the process does, even if a grandchild keeps its pipes open.
    ("asyncio/base_subprocess.py", "        if not self._pipes_connected:", "waiter.set_result(self._returncode)",
     "        for waiter in self._exit_waiters:\n            if not waiter.done():\n                waiter.set_result(self._returncode)"),
    ("asyncio/base_subprocess.py", "        return await waiter", "",
     "        waiter.add_done_callback(self._exit_waiters.remove)\n        return await waiter"),
    ("asyncio/base_subprocess.py", "        except BaseException as exc:\n", "", "        \
        except BaseException as exc:
            connected = [protocol.pipe for protocol in self._pipes.values() if protocol]
            for end in filter(None, [*connected, proc.stdin, proc.stdout, proc.stderr]):
                end.close()\n"),
    // Once a child is reaped, its id may be another process's.
    ("asyncio/base_subprocess.py", "os.kill(self._proc.pid, signal)", "",
     "if self._returncode is None:\n                    os.kill(self._proc.pid, signal)"),
    ("asyncio/unix_events.py", "self.call_soon_threadsafe(transp._process_exited, ", "", "transp._process_exited("),
    ("asyncio/unix_events.py", "    def _do_waitpid(", "expected_pid > 0\n", "    \
    def _do_waitpid(self, *details):
        loop, pid = details[:2]
        try:
            os.waitid(os.P_PID, pid, os.WNOWAIT | os.WEXITED)
        except ChildProcessError:
            pass
        # The loop reaps, so that it never signals an id that has been released.
        try:
            loop.call_soon_threadsafe(self._collect, *details)
        except RuntimeError:
            self._collect(*details)
        del self._threads[pid]

    def _collect(self, loop, expected_pid, callback, args):\n"),
    ("asyncio/unix_events.py", "loop.call_soon_threadsafe(callback, pid, ", "pop(expected_pid)", "callback(pid, returncode, *args)"),
    ("asyncio/unix_events.py", "await transp._wait()", "", "await tasks.shield(transp._wait())"),
    ("asyncio/graph.py", "st.append(FrameCallGraphEntry(coro.cr_frame))", "",
     "st += [FrameCallGraphEntry(coro.cr_frame)] if coro.cr_frame else []"),
    ("asyncio/graph.py", "f.f_generator is not None", "", "type(f.f_generator) in {types.CoroutineType, types.AsyncGeneratorType}"),
    // A cancelled accept must leave the connection for the next one.
    ("asyncio/selector_events.py", "    def _sock_accept(self, fut, sock):\n", "",
     "    def _sock_accept(self, fut, sock):\n        if fut.done():\n            return\n"),
    // A protocol that closes from `resume_writing` has already scheduled `connection_lost`.
    ("asyncio/selector_events.py", CLOSING, "", CLOSING_ONCE),
    ("asyncio/selector_events.py", CLOSING, "", CLOSING_ONCE),
    ("asyncio/selector_events.py", "self._buffer.extend([memoryview(data) for", "\n",
     "self._buffer.extend(map(memoryview, filter(None, list_of_data)))\n        if not self._buffer:\n            return\n"),
    // After `start_tls`, the reader must pause the new transport.
    ("asyncio/streams.py", "    def _replace_transport(self, transport):\n", "",
     "    def _replace_transport(self, transport):\n        if (reader := self._stream_reader) is not None:\n            \
      reader._transport = transport\n"),
    ("asyncio/streams.py", "            res = self._client_connected_cb(reader, writer)", "", "            \
            try:
                res = self._client_connected_cb(reader, writer)
            except Exception as error:
                res, message = None, 'Unhandled exception in client_connected_cb'
                self._loop.call_exception_handler(dict(message=message, exception=error, transport=transport))
                transport.close()"),
    // The graph of who awaits whom must gain and lose edges as the waits begin and end.
    ("asyncio/tasks.py", "            f.remove_done_callback(_on_completion)", "",
     "            f.remove_done_callback(_on_completion)\n            futures.future_discard_from_awaited_by(f, cur_task)"),
    ("asyncio/tasks.py", "    fut.add_done_callback(cb)", "",
     "    fut.add_done_callback(cb)\n    futures.future_add_to_awaited_by(fut, waiting := current_task())"),
    ("asyncio/tasks.py", "        fut.remove_done_callback(cb)", "",
     "        fut.remove_done_callback(cb)\n        futures.future_discard_from_awaited_by(fut, waiting)"),
    ("asyncio/tasks.py", "        for f in todo:\n", "",
     "        self._waiting = current_task()\n        for f in todo:\n            futures.future_add_to_awaited_by(f, self._waiting)\n"),
    ("asyncio/tasks.py", "        for f in self._todo:\n", "",
     "        for f in self._todo:\n            futures.future_discard_from_awaited_by(f, self._waiting)\n"),
    ("asyncio/tasks.py", "        self._todo.remove(f)\n", "",
     "        self._todo.remove(f)\n        futures.future_discard_from_awaited_by(f, self._waiting)\n"),
    ("asyncio/tasks.py", "    outer = _GatheringFuture(children, loop=loop)\n", "", "    \
    outer = _GatheringFuture(children, loop=loop)
    if cur_task is not None:
        outer.add_done_callback(lambda _: [futures.future_discard_from_awaited_by(f, cur_task) for f in children])\n"),
    ("asyncio/tasks.py", "            inner.add_done_callback(_log_on_exception)\n", "", "            \
            inner.add_done_callback(_log_on_exception)
            if cur_task is not None and inner.remove_done_callback(_clear_awaited_by_callback):
                _clear_awaited_by_callback(inner)\n"),
    ("asyncio/__main__.py", "sys.flags.isolated", "", "sys.flags.ignore_environment"),
    ("asyncio/__main__.py", "os.getenv('PYTHON_BASIC_REPL')", "", "os.getenv('PYTHON_BASIC_REPL') and not sys.flags.ignore_environment"),
    // A worker that retires at `max_tasks_per_child` is replaced whatever the count of idle ones says, and after
    // `shutdown(wait=False)` too. If that is impossible, the work fails instead of waiting for ever.
    ("concurrent/futures/process.py", "                if executor := self.executor_reference():", "del executor\n", "                \
                if process_exited:
                    if not self.replace_worker():
                        return
                elif executor := self.executor_reference():
                    executor._idle_worker_semaphore.release()
                    del executor\n"),
    ("concurrent/futures/process.py", "    def add_call_item_to_queue(", "", "    \
    failure = None

    def replace_worker(self):
        executor, cause = self.executor_reference(), None
        with self.shutdown_lock:
            is_wanted = executor and not executor._force_shutting_down and (self.pending_work_items or not self.is_shutting_down())
            if is_wanted and len(self.processes) < executor._max_workers:
                settings = executor._initializer, executor._initargs, self.max_tasks_per_child
                try:
                    worker = executor._mp_context.Process(
                        target=_process_worker, args=(self.call_queue, self.result_queue, *settings))
                    worker.start()
                    self.processes[worker.pid] = worker
                except Exception as error:
                    cause = format_exception(error)
        situation = 'the executor had been ' + ('forcefully shut down' if executor else 'garbage collected')
        del executor
        if self.processes or not (cause or self.pending_work_items):
            return True
        self.failure = f'The last worker reached max_tasks_per_child, and {'no other would start' if cause else situation}.'
        self.terminate_broken(cause)
        return False

    def add_call_item_to_queue("),
    ("concurrent/futures/process.py", "    def _adjust_process_count(", "", "    _force_shutting_down = False\n\n    def _adjust_process_count("),
    ("concurrent/futures/process.py", "        processes = {}\n        if self._processes:", "",
     "        with self._shutdown_lock:\n            self._force_shutting_down = True\n        processes = {}\n        if self._processes:"),
    // Futures that share one exception would share its traceback.
    ("concurrent/futures/process.py", "work_item.future.set_exception(bpe)", "",
     "own = BrokenProcessPool(self.failure or str(bpe))\n                own.__cause__ = bpe.__cause__\n                work_item.future.set_exception(own)"),
    ("multiprocessing/managers.py", "segment_names=[]", "", "segment_names=()"),
    ("multiprocessing/managers.py", "self.segment_names = segment_names", "", "self.segment_names = list(segment_names or ())"),
    ("queue.py", "        if timeout is not None and timeout < 0:\n            raise ValueError(\"'timeout' must be a non-negative number\")\n        if not self._count", "",
     "        timeout = timeout if block else None\n        if timeout is not None and timeout < 0:\n            \
      raise ValueError(\"'timeout' must be a non-negative number\")\n        if not self._count"),
];

const CLOSING: &str =
    "if self._closing:\n                    self._call_connection_lost(None)\n                elif self._eof";
const CLOSING_ONCE: &str = "if self._closing and self._conn_lost == 0:\n                    self._conn_lost = 1\n                    \
                            self._call_connection_lost(None)\n                elif self._eof";

/// Wrong results and needless failures.
#[rustfmt::skip]
pub const RESULTS: &[Edit] = &[
    ("_py_abc.py", "instance.__class__", "", "getattr(instance, '__class__', type(instance))"),
    // `catch_warnings` guards `showwarning` whether or not warnings follow the context.
    ("_py_warnings.py", "                self._showwarning = self._module.showwarning\n", "", ""),
    ("_py_warnings.py", "            if self._record:\n", "", "            self._showwarning = self._module.showwarning\n            \
      if self._record:\n                self._module.showwarning = self._module._showwarning_orig\n"),
    ("_py_warnings.py", "                self._module.showwarning = self._showwarning\n", "_showwarnmsg_impl\n",
     "                self._module._showwarnmsg_impl = self._showwarnmsg_impl\n            self._module.showwarning = self._showwarning\n"),
    // `int` accepts signs, spaces and other scripts' digits, which ISO 8601 does not.
    ("_pydatetime.py", "    year = int(dtstr[0:4])", "", "    \
    shape = ''.join('0' if _is_ascii_digit(c) else c for c in dtstr)
    if shape not in {'0000-00-00', '00000000', '0000-W00', '0000W00', '0000-W00-0', '0000W000'}:
        raise ValueError('Invalid isoformat string')
    year = int(dtstr[0:4])"),
    ("_pydatetime.py", "(len_str - pos) < 2", "", "sum(map(_is_ascii_digit, tstr[pos:pos+2])) < 2"),
    // Input that is too deep or too large for the compiler must not end an interactive session.
    ("code.py", "except (OverflowError, SyntaxError, ValueError)", "", "except Exception"),
    ("_pyrepl/console.py", "except (SyntaxError, OverflowError, ValueError)", "", "except Exception"),
    ("_pyrepl/console.py", "except (OverflowError, ValueError)", "", "except Exception"),
    ("_pyrepl/simple_interact.py", "except (OverflowError, SyntaxError, ValueError)", "", "except Exception"),
    ("pdb.py", "'exec')\n                except SyntaxError", "", "'exec')\n                except Exception"),
    ("pdb.py", "\"<stdin>\", \"eval\")\n        except SyntaxError", "", "\"<stdin>\", \"eval\")\n        except Exception"),
    // White space can be the delimiter, and then it does not join the words of a name.
    ("configparser.py", r"(?:\s+(?:", "", r"(?:(?:(?!{delim})\s)+(?:"),
    ("configparser.py", r"(?:\s+(?:", "", r"(?:(?:(?!{delim})\s)+(?:"),
    // An element pickled by the pure-Python class with protocol 0 or 1 names `object` as the base to make it with.
    ("copyreg.py", "obj = object.__new__(cls)", "",
     "is_element = lambda kind: (kind.__module__, kind.__name__) == ('xml.etree.ElementTree', 'Element')\n        \
      obj = next(filter(is_element, reversed(cls.__mro__)), object).__new__(cls)"),
    ("doctest.py", "        self.seek(size)", "", "        self.seek(self.tell() if size is None else size)"),
    ("doctest.py", "getsourcefile(obj)\n        except TypeError", "", "getsourcefile(obj)\n        except (OSError, TypeError)"),
    ("email/contentmanager.py", "    cte, payload = _encode_text(", "",
     "    charset = email.charset.Charset(charset).output_charset\n    cte, payload = _encode_text("),
    // C's `!` binds tighter than Python's `not`.
    ("gettext.py", "    nexttok = next(tokens)\n\n    j = 100", "",
     "    result = f'({result})' if result[:4] == 'not ' else result\n    nexttok = next(tokens)\n\n    j = 100"),
    ("http/cookiejar.py", "re.compile(\"#( Netscape", "", "re.compile(\"(?ai)#( Netscape"),
    ("http/cookiejar.py", "if expires == \"\":", "", "if expires in {'', '0'}:"),
    // The answer to a malformed request line needs a status line.
    ("http/server.py", "            except (ValueError, IndexError):\n", "", "            except (ValueError, IndexError):\n                self.request_version = ''\n"),
    ("http/server.py", "            if version_number >= (1, 1)", "", "            self.request_version = version\n            if version_number >= (1, 1)"),
    ("http/server.py", "len(words) <= 3:\n", "", "len(words) <= 3:\n            self.request_version = ''\n"),
    ("http/server.py", "if command != 'GET':\n", "", "if command != 'GET':\n                self.request_version = ''\n"),
    ("imaplib.py", "untagged_responses.pop('CAPABILITY')[-1]", "", "untagged_responses['CAPABILITY'][-1]"),
    ("imaplib.py", "        self._refresh_capabilities()\n        if __debug__", "",
     "        self._refresh_capabilities()\n        self.untagged_responses.pop('CAPABILITY', None)\n        if __debug__"),
    ("importlib/_bootstrap_external.py", "    if loader is None:\n        if spec is missing", "",
     "    if module_globals.get('__name__') == '__main__' and spec is None:\n        return loader\n    if loader is None:\n        if spec is missing"),
    ("inspect.py", "    parser = argparse.ArgumentParser(", "", "    sys.stdout.reconfigure(errors='backslashreplace')\n    parser = argparse.ArgumentParser("),
    // An IPv6 address can have a scope.
    ("ipaddress.py", "ip_str = str(self)\n", "", "ip_str = str(self).partition('%')[0]\n"),
    ("ipaddress.py", "        if isinstance(self, (_BaseNetwork, IPv6Interface)):", "",
     "        if scope := getattr(self, '_scope_id', None):\n            parts[-1] += '%' + scope\n        \
      if isinstance(self, (_BaseNetwork, IPv6Interface)):"),
    // Logging reports its own failures instead of raising them, and a handler may remove itself while it runs.
    ("logging/__init__.py", "not self._closed:\n                self.stream = self._open()", "", "not self._closed:
                try:
                    self.stream = self._open()
                except Exception:
                    self.handleError(record)"),
    ("logging/__init__.py", "self.handlers.remove(hdlr)", "",
     "at = self.handlers.index(hdlr)\n                self.handlers = self.handlers[:at] + self.handlers[at + 1:]"),
    ("logging/handlers.py", "        self.reopenIfNeeded()\n", "",
     "        try:\n            self.reopenIfNeeded()\n        except Exception:\n            return self.handleError(record)\n"),
    ("logging/config.py", "            ThreadingTCPServer.__init__(", "", "            \
            import contextlib, socket
            with contextlib.suppress(OSError):
                self.address_family = min(found[0] for found in socket.getaddrinfo(host, port))
            ThreadingTCPServer.__init__("),
    ("logging/config.py", "            server = self.rcvr(", "verify=self.verify)", "            \
            server = None
            try:
                server = self.rcvr(port=self.port, handler=self.hdlr, ready=self.ready, verify=self.verify)
            finally:
                if server is None:
                    self.ready.set()"),
    // An empty quoted token is not the end of the file.
    ("netrc.py", "        token = \"\"\n", "", "        token = \"\"\n        self.is_quoted = False\n"),
    ("netrc.py", "            if ch == '\"':\n", "", "            self.is_quoted = ch == '\"'\n            if self.is_quoted:\n"),
    ("netrc.py", "if not tt:", "", "if not (tt or lexer.is_quoted):"),
    ("netrc.py", "tt[0] == '#'", "", "tt[:1] == '#'"),
    ("netrc.py", "tt in {'', ", "", "not (tt or lexer.is_quoted) or tt in {"),
    // Keys of other types are skipped or refused later, and must not break the sort.
    ("plistlib.py", "def _escape(", "", "def _sorted(items):\n    return sorted(items, key=lambda item: item[0] if isinstance(item[0], str) else '')\n\n\ndef _escape("),
    ("plistlib.py", "= sorted(", "", "= _sorted("),
    ("plistlib.py", "= sorted(", "", "= _sorted("),
    ("plistlib.py", "= sorted(", "", "= _sorted("),
    // A file's name can hold bytes that are not UTF-8.
    ("pydoc.py", "urllib.parse.quote(path)", "", "'//' + urllib.parse.quote(os.fsencode(path))"),
    ("pydoc.py", "'.html', 'w', ", "", "'.html', 'w', errors='backslashreplace', "),
    ("pydoc.py", "content_type).encode(", ")", "content_type).encode(errors='backslashreplace')"),
    ("subprocess.py", "self.returncode and self.returncode < 0", "", "isinstance(self.returncode, int) and self.returncode < 0"),
    ("subprocess.py", "exit status %d.", "", "exit status %s."),
    ("tabnanny.py", "\"Usage:\", sys.argv[0],", "", "\"Usage:\", sys.executable, \"-m tabnanny\","),
    // A sparse member's `size` header counts what is stored, map included, not the size of the file.
    ("tarfile.py", "            next.offset = self.offset\n\n            if \"size\"", "",
     "            offset, next.offset = next.offset + BLOCKSIZE, self.offset\n\n            if \"size\""),
    ("tarfile.py", "                offset = next.offset_data\n", "", "                stored = pax_headers['size']\n"),
    ("tarfile.py", "offset += next._block(next.size)", "", "offset += next._block(int(stored) if stored.removeprefix('-').isdecimal() else 0)"),
    // An abstract test case is a base for others.
    ("unittest/loader.py", "import os\n", "", "import os\nfrom inspect import isabstract\n"),
    ("unittest/loader.py", "if testCaseClass in (", "", "if isabstract(testCaseClass) or testCaseClass in ("),
    ("unittest/loader.py", "and obj not in (", "", "and not isabstract(obj) and obj not in ("),
    ("unittest/loader.py", "            inst = parent(name)", "", "            \
            if isabstract(parent):
                raise TypeError(f'Cannot instantiate abstract test case {parent.__name__}')
            inst = parent(name)"),
    ("unittest/mock.py", "  __return_value_doc)", "", "  None, __return_value_doc)"),
    ("unittest/mock.py", "_exit_side_effect(exctype", ")", "_exit_side_effect(*_)"),
    // Only four characters are white space in XML: a no-break space is text.
    ("xml/dom/expatbuilder.py", "child.data.strip(", "", r"child.data.strip(' \t\n\r'"),
    ("xml/dom/minidom.py", "self.data.strip(", "", r"self.data.strip(' \t\n\r'"),
    ("xml/etree/ElementTree.py", "elem.text.strip()", "", r"elem.text.strip(' \t\n\r')"),
    ("xml/etree/ElementTree.py", "child.tail.strip()", "", r"child.tail.strip(' \t\n\r')"),
    ("xml/etree/ElementTree.py", "child.tail.strip()", "", r"child.tail.strip(' \t\n\r')"),
    ("xml/etree/ElementTree.py", "data.strip()", "", r"data.strip(' \t\n\r')"),
    ("xml/etree/ElementTree.py", "        elif prefix == \"<\" and", "\n    def feed(", "
    def _report_doctype(self, name, system, public, _):
        if report := getattr(self.target, 'doctype', None):
            report(name, public, system)
        elif hasattr(self, 'doctype'):
            warnings.warn('The doctype() method of XMLParser is ignored.  '
                          'Define doctype() method on the TreeBuilder target.', RuntimeWarning)

    def feed("),
    ("xml/etree/ElementTree.py", "self._doctype = None", "", "parser.StartDoctypeDeclHandler = self._report_doctype"),
    ("zoneinfo/_zoneinfo.py", "[^<0-9:.+-]+", "", "[A-Za-z]+"),
    ("zoneinfo/_zoneinfo.py", "[^0-9:.+-]+", "", "[A-Za-z]+"),
    ("zoneinfo/_zoneinfo.py", "std_offset = 0", "", "raise ValueError(f'Invalid STD offset in {tz_str}')"),
    ("zoneinfo/_zoneinfo.py", r"(\d).(\d)", "", r"(\d)[.](\d)"),
    ("zoneinfo/_zoneinfo.py", "doy = int(date)", "", "doy = int(date) if re.fullmatch('[0-9]{1,3}', date) else -1"),
];
