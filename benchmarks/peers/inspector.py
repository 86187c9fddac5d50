"""The mean of each event of an ETDump, by ExecuTorch's Inspector: inspector.py FILE"""

import json
import sys

from executorch.devtools import Inspector
from executorch.devtools.inspector import TimeScale

table = Inspector(sys.argv[1], source_time_scale=TimeScale.CYCLES, target_time_scale=TimeScale.CYCLES).to_dataframe()
print(
    json.dumps(
        {name.split(":")[0]: mean for name, mean in zip(table["event_name"], table["avg (cycles)"], strict=True)}
    )
)
