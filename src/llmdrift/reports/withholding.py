from llmdrift.comparison import StudyComparison
from llmdrift.privacy import Privacy, shown_study


def shown(study: StudyComparison, show_sensitive: bool) -> StudyComparison:
    return shown_study(study, Privacy("owner", show_sensitive))
