"""The prompts, input(), pdb and curses, as a person at a terminal uses them."""

import pathlib
import tempfile

from _terminal import Terminal

UP, LEFT, CONTROL_A, CONTROL_C, CONTROL_D = "\x1bOA", "\x1bOD", "\x01", "\x03", "\x04"


def full_prompt(home):
    terminal = Terminal(home=home)
    terminal.expect(">>> ")
    terminal.type("def double(x):\rreturn 2 * x\r\r")
    terminal.type("doub\t2100)\r", "4200")
    terminal.type("import colorsy\t\rcolorsys.ONE_THRID\r", "Did you mean: 'ONE_THIRD'?", ">>> ")
    terminal.type("while True: print('spin' * 2, end='\\r')\r\r", "spinspin")
    terminal.type(CONTROL_C, "KeyboardInterrupt", ">>> ")
    terminal.type("'kept'.upper()\r", "KEPT")
    terminal.type("exit\r")
    assert terminal.status() == 0
    assert b"\x1b[1;34mdef" in terminal.raw

    terminal = Terminal("-q", home=home)
    terminal.expect(">>> ")
    terminal.type(f"{UP}\r", "KEPT", ">>> ")
    terminal.type(CONTROL_D)
    assert terminal.status() == 0


def basic_prompt(home):
    terminal = Terminal("-i", "-c", "length = 3", home=home, PYTHON_BASIC_REPL="1")
    terminal.expect(">>> ")
    terminal.type("leng\t * 111\r", "333", ">>> ")
    terminal.type(f"{UP}{LEFT}0\r", "3303", ">>> ")
    terminal.type("if length:\r", "... ")
    terminal.type("\tlength / 0\r", "... ")
    terminal.type("\r", 'File "<stdin>", line 2', "length / 0", "~~~^~~", "ZeroDivisionError", ">>> ")
    terminal.type("raise SystemExit(5)\r")
    assert terminal.status() == 5


def edited_input(home):
    program = """
import readline
readline.parse_and_bind('tab: complete')
readline.parse_and_bind('Control-o: "!"')
readline.set_completer(lambda word, state: [*(w for w in ('apple', 'apricot') if w.startswith(word)), None][state])
print(ascii([input('first? '), input('second? ')]), readline.get_history_item(1))"""
    terminal = Terminal("-c", program, home=home)
    terminal.expect("first? ")
    terminal.type("ap\t\t", "apple", "apricot")
    terminal.type("r\t\x0f\r", "second? ")
    terminal.type(f"b{CONTROL_A}é\r", "['apricot!', '\\xe9b'] apricot!")
    assert terminal.status() == 0


def debugger(home):
    pathlib.Path(home, "hot.py").write_text("""\
def add_up():
    total = 0
    for n in range(100_000):
        if n == 99_999:
            breakpoint()
            total = -1
        total += n
    return total
print("result", add_up())
""")
    terminal = Terminal("hot.py", home=home)
    terminal.expect("hot.py(5)add_up()", "(Pdb) ")
    terminal.type("p tot\t\r", "4999850001", "(Pdb) ")
    terminal.type("next\r", "-> total = -1", "(Pdb) ")
    terminal.type("jump 7\r", "-> total += n", "(Pdb) ")
    terminal.type("total = 1\r", "(Pdb) ")
    terminal.type("continue\r", "result 100000")
    assert terminal.status() == 0


def full_screen(home):
    program = """
import curses, curses.panel, curses.textpad
def main(screen):
    curses.init_pair(1, curses.COLOR_RED, curses.COLOR_BLACK)
    screen.addstr(0, 0, f"né {curses.LINES}x{curses.COLS}", curses.color_pair(1))
    panel = curses.panel.new_panel(curses.newwin(1, 20, 3, 3))
    return screen.getkey(), curses.textpad.Textbox(curses.panel.top_panel().window()).edit(), screen.instr(0, 0, 3)
print(curses.wrapper(main))"""
    terminal = Terminal("-c", program, home=home)
    terminal.expect("né 40x120")
    terminal.type(f"{UP}ax{LEFT}b\r", "('KEY_UP', 'ab ', b'n\\xc3\\xa9')")
    assert terminal.status() == 0
    assert b"\x1b[31m" in terminal.raw


for session in full_prompt, basic_prompt, edited_input, debugger, full_screen:
    with tempfile.TemporaryDirectory() as directory:
        session(directory)
