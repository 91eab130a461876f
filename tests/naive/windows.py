"""KDD's traffic windows, flow by flow."""

SYN_ERRORS, REJECTIONS = ("S0", "S1", "S2", "S3", "SH"), ("REJ", "RSTO", "RSTR", "RSTOS0")


def window_features(flows, memory):
    """For rows of a table of flows, in the order in which they ended."""
    for turn, flow in enumerate(flows):
        before = flows[max(0, turn - memory) : turn]
        recent = sorted(
            (f for f in before if 0 <= flow["start"] - f["start"] <= 2e9), key=lambda f: f["start"]
        )
        host, service = (_alike(flow, recent, field, 511) for field in ("dst_ip", "service"))
        past_host, past_service = (
            _alike(flow, before, "dst_ip", 255),
            _alike(flow, before[-254:], "service", 255),
        )
        yield {
            "count": len(host),
            "srv_count": len(service),
            "same_srv_rate": _share(host, "service", [flow["service"]]),
            "diff_srv_rate": _variety(host, "service"),
            "srv_diff_host_rate": _variety(service, "dst_ip"),
            "dst_host_count": len(past_host),
            "dst_host_srv_count": len(past_service),
            "dst_host_same_srv_rate": _share(past_host, "service", [flow["service"]]),
            "dst_host_diff_srv_rate": _variety(past_host, "service"),
            "dst_host_same_src_port_rate": _share(past_host, "src_port", [flow["src_port"]]),
            "dst_host_srv_diff_host_rate": _variety(past_service, "dst_ip"),
        } | {
            f"{prefix}{kind}error_rate": _share(window, "flag", flags)
            for prefix, window in {
                "": host,
                "srv_": service,
                "dst_host_": past_host,
                "dst_host_srv_": past_service,
            }.items()
            for kind, flags in {"s": SYN_ERRORS, "r": REJECTIONS}.items()
        }


def _alike(flow, others, field, cap):
    return [*(other for other in others if other[field] == flow[field]), flow][-cap:]


def _share(window, field, values):
    return sum(flow[field] in values for flow in window) / len(window)


def _variety(window, field):
    distinct = len({flow[field] for flow in window})
    return distinct / len(window) if distinct > 1 else 0
