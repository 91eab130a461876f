"""Packets and capture files, byte by byte."""

import struct
from socket import AF_INET6, inet_aton, inet_pton

CLIENT, SERVER = ("10.0.0.1", 40000), ("10.0.0.2", 80)
MACS = bytes(12)


def ipv4(protocol, body, offset=0, more=False, src="10.0.0.1", dst="10.0.0.2", options=b"", ident=7):
    length = 20 + len(options)
    fields = 0x40 + length // 4, 0, length + len(body), ident, more << 13 | offset // 8, 64, protocol, 0
    return struct.pack(">BBHHHBBH", *fields) + inet_aton(src) + inet_aton(dst) + options + body


def ipv6(protocol, body, src="2001:db8::1", dst="fe80::2"):
    header = struct.pack(">IHBB", 6 << 28, len(body), protocol, 64)
    return header + inet_pton(AF_INET6, src) + inet_pton(AF_INET6, dst) + body


def udp(size):
    return struct.pack(">HHHH", 40000, 9999, 8 + size, 0) + bytes(size)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + length + body + length


def pcapng(packets, order="<", link=1, resolution=6, offset=0):
    ticks = 2 ** (resolution - 128) if resolution >= 128 else 10**resolution
    options = struct.pack(f"{order}HHB3xHHq", 9, 1, resolution, 14, 8, offset)
    blocks = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order),
        block(1, struct.pack(f"{order}HHI", link, 0, 0) + options, order),
        block(4, bytes(4), order),
    ]
    for time, frame in packets:
        high, low = divmod(round((time - offset) * 10**6) * ticks // 10**6, 2**32)
        blocks.append(
            block(6, struct.pack(f"{order}5I", 0, high, low, len(frame), len(frame)) + frame, order)
        )
    return b"".join(blocks)


def pcap(packets, order="<", nano=False, snap=1 << 18):
    parts = [struct.pack(f"{order}IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snap, 1)]
    for time, frame in packets:
        seconds, micro = divmod(round(time * 10**6), 10**6)
        sizes = len(frame[:snap]), len(frame)
        parts += [struct.pack(f"{order}4I", seconds, micro * (1000 if nano else 1), *sizes), frame[:snap]]
    return b"".join(parts)
