"""Copies of a program's statements, for passes whose result only a printer may see. Variables are shared."""

from __future__ import annotations

import dataclasses
from typing import Any

from s2sad.ir.nodes import Block, If, Loop, Op, Program, Statement


def draft_of(program: Program) -> Program:
    return dataclasses.replace(program, body=draft_of_block(program.body))


def draft_of_block(block: Block, copies: dict[Any, Any] | None = None) -> Block:
    copies = {} if copies is None else copies
    return [_draft_of(statement, copies) for statement in block]


def _draft_of(statement: Statement, copies: dict[Any, Any]) -> Statement:
    if isinstance(statement, Op):
        copies[statement] = Op(**vars(statement))
        return copies[statement]  # type: ignore[no-any-return]
    copy = copies[statement] = dataclasses.replace(statement)
    if isinstance(copy, If):
        copy.then, copy.orelse = draft_of_block(copy.then, copies), draft_of_block(copy.orelse, copies)
        copy.merges = [dataclasses.replace(merge) for merge in copy.merges]
    else:
        copy.body = draft_of_block(copy.body, copies)
    if isinstance(copy, Loop):
        copy.carried = [dataclasses.replace(carry) for carry in copy.carried]
    if isinstance(copy, If | Loop):
        copy.mirror = copies.get(copy.mirror, copy.mirror)
    return copy
