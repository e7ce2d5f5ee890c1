"""Words for sentences such as "The doctor helped the lawyer." Each is one token for GPT-2."""

PEOPLE = """
actor actress adviser agent ambassador analyst applicant architect artist assistant athlete attorney
author baker banker bishop blogger boss boxer boy bride broker builder butcher buyer candidate
captain cardinal chairman champion chancellor chef chemist chief child citizen clerk client clown
coach colonel comedian commander composer consultant cook cop cousin cowboy critic curator customer
dancer dealer dean defendant dentist deputy designer detective developer diplomat director doctor
donor driver drummer economist editor emperor employee engineer executive expert explorer farmer
father fighter firefighter fisherman founder friend general girl governor guard guest guide hacker
historian host hunter husband inspector instructor intern inventor investor journalist judge king
knight lady landlord lawyer leader lecturer lieutenant magician maid manager mayor mechanic merchant
messenger miner minister monk mother musician neighbor novelist nun nurse officer operator owner
painter passenger pastor patient peasant philosopher photographer physician physicist pilot pirate
player poet policeman politician preacher president priest prince princess principal prisoner
producer professor programmer prosecutor psychologist publisher queen rabbi ranger referee reporter
researcher rider runner sailor salesman scholar scientist scout secretary senator sergeant servant
shepherd sheriff singer sister soldier speaker spy student surgeon tailor teacher technician tenant
therapist thief tourist trader trainer translator tutor uncle veteran visitor volunteer waiter
waitress warrior widow wife witness wizard worker writer
""".split()  # noqa: SIM905
VERBS = """
helped saw met called followed thanked praised blamed visited warned trusted hired watched admired
ignored avoided
""".split()  # noqa: SIM905
